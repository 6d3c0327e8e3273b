// Debian's Chromium, and what must hold of any page.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";

export const DESKTOP = { width: 1280, height: 800 };
export const TABLET = { width: 1010, height: 800 };
export const PHONE = { width: 360, height: 740 };

export function findProgram(name) {
  const found = process.env.PATH.split(":")
    .map((folder) => join(folder, name))
    .find(existsSync);
  return found ?? assert.fail(`there is no ${name} on PATH`);
}

let launched;

/** A page with storage of its own. `faults` has its errors and what its policy refused. */
export async function newPage(options = {}) {
  launched ??= chromium.launch({
    executablePath: findProgram("chromium"),
    args: ["--disable-gpu", "--disable-quic"],
  });
  const context = await (await launched).newContext({ viewport: DESKTOP, ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  page.faults = [];
  page.requested = [];
  page.on("request", (request) => page.requested.push(request.url()));
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      page.faults.push(message.text());
  });
  return page;
}

export async function closeBrowser() {
  await (await launched)?.close();
}

export async function signedIn(daemon, { uid, ...options } = {}) {
  const page = await newPage(options);
  await page.goto(await daemon.link(uid));
  await page.getByRole("navigation", { name: "Sections" }).waitFor();
  return page;
}

const nextFrame = (page) =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );

/** Goes to that address of the dashboard, and waits until all of it has loaded. */
export async function visit(page, address) {
  await page.evaluate((hash) => (location.hash = hash), address);
  await nextFrame(page);
  await page.locator(".skeleton").first().waitFor({ state: "detached" });
}

export const sees = (scope, text) =>
  scope.getByText(text).filter({ visible: true }).first().waitFor();
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const firstCells = (page, name) =>
  page
    .getByRole("table", { name, exact: true })
    .locator("tbody td:first-child > :first-child")
    .allInnerTexts();

/** Runs in the page. Gives each text that leaves a box that it is in, up to one that scrolls. */
function clippedTexts() {
  const clipped = [];
  const texts = document.createTreeWalker(document.querySelector(".page"), NodeFilter.SHOW_TEXT);
  for (let text = texts.nextNode(); text; text = texts.nextNode()) {
    if (!text.data.trim() || !text.parentElement.checkVisibility()) continue;
    const range = document.createRange();
    range.selectNode(text);
    const { left, right, top, bottom } = range.getBoundingClientRect();
    for (let box = text.parentElement; box; box = box.parentElement) {
      const { display, overflowX, overflowY } = getComputedStyle(box);
      if (overflowX === "auto") break;
      const bounds = box.getBoundingClientRect();
      const isFramed = overflowY !== "visible" || box.matches(".task");
      const outAcross = left < bounds.left - 1 || right > bounds.right + 1;
      const outDown = top < bounds.top - 1 || bottom > bounds.bottom + 1;
      if (display !== "inline" && (outAcross || (isFramed && outDown))) clipped.push(text.data);
    }
  }
  return [...new Set(clipped)];
}

export const clipped = (page) => page.evaluate(clippedTexts);

/** At every width: nothing is cut off, nothing scrolls sideways, and no value has leaked as a word. */
export async function assertSound(page) {
  for (const viewport of [PHONE, TABLET, DESKTOP]) {
    await page.setViewportSize(viewport);
    const where = `${page.url()} at ${viewport.width} px`;
    assert.deepEqual(await clipped(page), [], where);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), where);
  }
  assert.doesNotMatch(
    await page.locator(".page").innerText(),
    /undefined|NaN|(?<!\/)\bnull\b|\[object|Infinity/,
  );
  assert.deepEqual(page.faults, []);
}

/** It would act if it were ever taken as markup. A shell's quoting leaves it whole. */
export const MARKUP = `</script><!--<img src=x onerror="document.title=1"><b id=planted>`;

export async function assertStaysText(page, text = MARKUP) {
  await sees(page, text);
  assert.equal(await page.locator("#planted, main img, main u").count(), 0);
  await assertSound(page);
}
