// Views are functions from state to a tree of descriptions, which is patched into the page so that
// focus, selection and scroll positions survive a refresh. A string only ever becomes a text node.

/** @typedef {Record<string, unknown>} Props */
/** @typedef {{tag: string, props: Props, children: (View | string)[]}} View */
/** @typedef {View | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | {readonly [index: number]: Content, flat: unknown}} Content Or arrays of it. */

const SVG_TAGS = new Set(["svg", "path"]);
const PROPERTIES = /^(on.*|value|spec)$/;

/** @type {WeakMap<Node, Props>} */
const applied = new WeakMap();

/**
 * @param {string} selector A tag and its classes, as in "td.number".
 * @param {Props | null} [props] Attributes, handlers, a `style` object, and a `key` among siblings.
 * @param {...Content} content
 * @returns {View}
 */
export function h(selector, props, ...content) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props?.class].filter(Boolean).join(" ");
  const leaves = /** @type {Leaf[]} */ (content.flat(Infinity));
  const children = leaves
    .filter((child) => child !== false && child !== null && child !== undefined)
    .map((child) => (typeof child === "number" ? String(child) : child));
  return { tag, props: { ...props, class: names || null }, children };
}

/**
 * @param {HTMLElement | SVGElement} element
 * @param {string} name
 * @param {unknown} value
 */
function setProp(element, name, value) {
  if (PROPERTIES.test(name)) {
    Reflect.set(element, name, value);
  } else if (name === "style") {
    element.style.cssText = "";
    for (const [property, text] of Object.entries(value ?? {}))
      element.style.setProperty(property, String(text));
  } else if (value === null || value === undefined || value === false) {
    element.removeAttribute(name);
  } else if (name !== "key") {
    element.setAttribute(name, value === true ? "" : String(value));
  }
}

/** @param {View | string} view */
function create(view) {
  if (typeof view === "string") return document.createTextNode(view);
  return SVG_TAGS.has(view.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", view.tag)
    : document.createElement(view.tag);
}

/**
 * @param {Node} node
 * @param {View | string} view
 */
function patch(node, view) {
  if (typeof view === "string") {
    if (node.nodeValue !== view) node.nodeValue = view;
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  const old = applied.get(element) ?? {};
  applied.set(element, view.props);
  patchChildren(element, view.children);
  for (const name of Object.keys({ ...old, ...view.props }))
    if (old[name] !== view.props[name]) setProp(element, name, view.props[name]);
}

/**
 * A view takes the first unused node that has its tag and its key.
 * @param {Element} parent
 * @param {(View | string)[]} views
 */
function patchChildren(parent, views) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const node of parent.childNodes) {
    const identity = `${node.nodeName.toLowerCase()} ${applied.get(node)?.key}`;
    if (!unused.get(identity)?.push(node)) unused.set(identity, [node]);
  }
  const nodes = views.map((view) => {
    const identity = typeof view === "string" ? "#text undefined" : `${view.tag} ${view.props.key}`;
    return unused.get(identity)?.shift() ?? create(view);
  });
  for (const node of [...unused.values()].flat()) node.remove();

  // Moving a node would take the focus from it, so its siblings move around the one that has it.
  const focused = nodes.findIndex((node) => node.contains(document.activeElement));
  let place = parent.firstChild;
  nodes.forEach((node, index) => {
    if (node === place || index === focused) place = node.nextSibling;
    else parent.insertBefore(node, place);
    patch(node, views[index]);
  });
}

let draw = () => {};
let drawIsDue = false;

/** Draws again before the next frame, however often it is called. */
export function redraw() {
  if (drawIsDue) return;
  drawIsDue = true;
  requestAnimationFrame(() => {
    drawIsDue = false;
    draw();
  });
}

/** @param {() => Content} view The whole page. */
export function mount(view) {
  const root = document.body.appendChild(document.createElement("div"));
  root.className = "page";
  draw = () => patchChildren(root, h("div", null, view()).children);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  draw();
}

/** @type {Map<string, unknown>} */
const states = new Map();

/**
 * What a part remembers between drawings, such as a table's order, and how to change it.
 * @template T
 * @param {string} name
 * @param {T} initial
 * @returns {[T, (value: T) => void]}
 */
export function state(name, initial) {
  const change = (/** @type {T} */ value) => {
    states.set(name, value);
    redraw();
  };
  return [states.has(name) ? /** @type {T} */ (states.get(name)) : initial, change];
}
