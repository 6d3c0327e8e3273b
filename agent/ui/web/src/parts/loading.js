// The states of an answer: awaited, refused, outdated and there. And asking for a change.
import { h, state } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { Refusal, request } from "../lib/session.js";
import { refresh } from "../lib/store.js";
import { empty, note, notice } from "./widgets.js";

/** @import {Content} from "../lib/dom.js" */
/** @import {Loaded} from "../lib/store.js" */

const TOAST_SECONDS = 6;

export const skeleton = () =>
  h(
    "div.skeleton",
    { key: "skeleton", role: "status", "aria-label": "Loading" },
    h("i"),
    h("i"),
    h("i"),
  );

/**
 * @template T
 * @param {Loaded<T>} loaded
 * @param {(data: T) => Content} view
 * @param {Content} [missing] In place of the daemon's words for a 404.
 */
export function whenLoaded({ data, error }, view, missing) {
  const parts = () => {
    if (error?.status === 404)
      return [missing ?? empty("Not found", `${sentence(error.message)}.`)];
    const outdated = data !== undefined && "What is shown may be out of date. ";
    const trouble =
      error && notice("bad", sentence(error.message), note(outdated, "This page keeps trying."));
    if (data === undefined) return [trouble ?? skeleton()];
    return [trouble, view(data)];
  };
  return h("div.stack", null, ...parts());
}

const toastState = () => state("toast", { text: "", failed: false, until: 0 });

/**
 * Posts, and tells the reader how it went.
 * @param {string} path
 * @param {string} done
 * @param {object} [body]
 */
export async function act(path, done, body) {
  const [, show] = toastState();
  try {
    await request("POST", path, { body });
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
