// Shows how a request to the daemon stands: loading, refused, out of date or done.
import { h, state } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { Refusal, request } from "../lib/session.js";
import { refresh } from "../lib/store.js";
import { empty, note, notice } from "./widgets.js";

/** @import {Content} from "../lib/dom.js" */
/** @import {Loaded} from "../lib/store.js" */

const TOAST_SECONDS = 6;

export function skeleton() {
  const bars = [h("i"), h("i"), h("i")];
  return h("div.skeleton", { key: "skeleton", role: "status", "aria-label": "Loading" }, bars);
}

/**
 * @template T
 * @param {Loaded<T>} loaded
 * @param {(data: T) => Content} view
 */
export function whenLoaded({ data, error }, view) {
  const stack = (/** @type {Content[]} */ ...parts) => h("div.stack", null, parts);
  if (error?.status === 404) return stack(empty("Not found", `${sentence(error.message)}.`));
  const outdated = data !== undefined && "What is shown may be out of date. ";
  const trouble =
    error && notice("bad", sentence(error.message), note(outdated, "This page keeps trying."));
  return data === undefined ? stack(trouble ?? skeleton()) : stack(trouble, view(data));
}

const toastState = () => state("toast", { text: "", failed: false, until: 0 });

/**
 * Posts, and tells the reader how it went.
 * @param {string} path
 * @param {string} done
 */
export async function act(path, done) {
  const [, show] = toastState();
  try {
    await request("POST", path);
    show({ text: done, failed: false, until: Date.now() + 1000 * TOAST_SECONDS });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    show({ text: sentence(error.message), failed: true, until: Date.now() + 2000 * TOAST_SECONDS });
  }
  refresh();
}

export function toast() {
  const [{ text, failed, until }] = toastState();
  return h(
    "div.toasts",
    { role: "status" },
    Date.now() < until && h("div.toast", { class: failed && "bad" }, text),
  );
}

/**
 * A button for what cannot be undone, which takes a second press.
 * @param {string} name Unique on the page.
 * @param {string} text
 * @param {() => void} action
 */
export function confirmed(name, text, action) {
  const [armed, arm] = state(`armed ${name}`, false);
  const onclick = () => {
    arm(!armed);
    if (armed) action();
  };
  const props = { key: text, class: armed && "danger", onclick, onblur: () => arm(false) };
  return h("button", props, armed ? `${text}: sure?` : text);
}
