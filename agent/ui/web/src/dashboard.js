// The dashboard: signing in, the bar at the top, and which page an address names.
import { h, mount, redraw, state } from "./lib/dom.js";
import { sentence } from "./lib/format.js";
import { helpDialog, onKey, showHelp } from "./lib/keys.js";
import { currentRoute, linkTo } from "./lib/route.js";
import { Refusal, isSignedIn, signIn, signOut } from "./lib/session.js";
import { forgetAll, keepFresh, refresh } from "./lib/store.js";
import { alertsPage, openAlerts } from "./pages/alerts.js";
import { dagPage, dagsPage } from "./pages/dags.js";
import { fleetPage } from "./pages/fleet.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { nodeMeter, nodePage } from "./pages/node.js";
import { poolPage, queuePage, queuesPage } from "./pages/queues.js";
import { skeleton, toast } from "./parts/loading.js";
import { copyable, empty, link, navLink, note, notice } from "./parts/widgets.js";

/** @import {Content} from "./lib/dom.js" */
/** @typedef {(route: import("./lib/route.js").Route) => Content} Page */

/**
 * By the first part of the address. `item` is the page for an address with more parts.
 * @type {Record<string, {title: string, list: Page, item?: Page}>}
 */
const SECTIONS = {
  jobs: { title: "Jobs", list: jobsPage, item: jobPage },
  dags: { title: "DAGs", list: dagsPage, item: dagPage },
  alerts: { title: "Alerts", list: alertsPage },
  queues: { title: "Queues", list: queuesPage, item: queuePage },
  fleet: { title: "Fleet", list: fleetPage },
  pools: { title: "Queues", list: queuesPage, item: poolPage },
  node: { title: "Node", list: nodePage },
};
const IN_THE_BAR = ["jobs", "dags", "alerts", "queues", "fleet"];
const LOST = {
  title: "Not found",
  list: () => empty("There is no such page", link(linkTo(["jobs"]), "See the jobs")),
};

const THEME_KEY = "tidemark.theme";
const THEMES = ["auto", "light", "dark"];

const signInState = () => state("sign-in", { busy: false, trouble: "" });

/** @param {() => Promise<void>} change */
async function changeSession(change) {
  const [, set] = signInState();
  set({ busy: true, trouble: "" });
  try {
    await change();
    set({ busy: false, trouble: "" });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    set({ busy: false, trouble: sentence(error.message) });
  }
  forgetAll();
}

// The code leaves the address at once, so that it stays in no history.
function followAddress() {
  const code = /^#sign-in=(\w*)/.exec(location.hash)?.[1];
  if (code === undefined) return refresh();
  history.replaceState(null, "", linkTo(["jobs"]));
  changeSession(() => signIn(code));
}

const brand = () =>
  h("a.brand", { href: linkTo(["jobs"]) }, h("img", { src: "ui/icon.svg", alt: "" }), "Tidemark");

/** @param {string} trouble */
function signInPage(trouble) {
  const advice = h("p", null, "Run this on the daemon's host, and open the link that it prints.");
  return h(
    "main.sign-in",
    { key: "sign-in" },
    brand(),
    h("h1", null, "Sign in"),
    trouble && notice("bad", trouble),
    advice,
    copyable("agent ui"),
    note("A session ends after 12 hours, or when the daemon restarts."),
  );
}

/** Applies the theme, which is the system's until the reader chooses one with this button. */
function themeButton() {
  const theme = localStorage.getItem(THEME_KEY) ?? "auto";
  document.documentElement.dataset.theme = theme;
  const onclick = () => {
    localStorage.setItem(THEME_KEY, THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]);
    redraw();
  };
  const title = `Theme: ${theme}`;
  return h("button.plain.theme", { onclick, title, "aria-label": title });
}

/** @param {string} current The title of the section. */
function topBar(current) {
  const links = IN_THE_BAR.map((name) => {
    const { title } = SECTIONS[name];
    return navLink(linkTo([name]), title === current, [title, name === "alerts" && openAlerts()]);
  });
  const tools = [
    themeButton(),
    h("button.plain.help", { onclick: showHelp, "aria-label": "Keys", title: "Keys" }, "?"),
    h("button.plain", { onclick: () => changeSession(signOut) }, "Sign out"),
  ];
  return h(
    "header.top",
    null,
    brand(),
    h("nav", { "aria-label": "Sections" }, links),
    nodeMeter(),
    h("div.tools", null, tools),
  );
}

function dashboard() {
  const [{ busy, trouble }] = signInState();
  if (busy) return h("main", null, skeleton());
  if (!isSignedIn()) return signInPage(trouble);
  const route = currentRoute();
  const [name = "jobs", item] = route.path;
  /** @type {(typeof SECTIONS)[string]} */
  const section = Object.hasOwn(SECTIONS, name) ? SECTIONS[name] : LOST;
  document.title = `${item ?? section.title} · Tidemark`;
  const page = (item && section.item) || section.list;
  return [
    topBar(section.title),
    h("main.stack", { key: `${name}/${item}` }, page(route)),
    toast(),
    helpDialog(),
  ];
}

addEventListener("hashchange", followAddress);
addEventListener("keydown", onKey);
followAddress();
mount(dashboard);
keepFresh();
