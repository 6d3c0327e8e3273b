// Empty, loading and error states.
import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { PHONE, assertSound, clipped, sees, signedIn, visit } from "./browser.js";
import { Daemon } from "./daemon.js";

export default () => {
  let daemon, page;
  before(async () => {
    daemon = await Daemon.start({ web: { nodeHistory: false } });
    page = await signedIn(daemon);
  });
  after(() => daemon.close());

  it("says on each page what is missing, and how to get it", async () => {
    const advice = {
      "#/jobs": "agent run --name NAME",
      "#/dags": "No DAGs",
      "#/alerts": "All is well",
      "#/queues": "agent pool report",
      "#/fleet": "cluster.observability",
      "#/node": "web.nodeHistory: true",
      "#/jobs/an_absent": "There is no job 'an_absent'",
      "#/constructor": "There is no such page",
      "#/%": "There is no such page",
    };
    for (const [address, text] of Object.entries(advice)) {
      await visit(page, address);
      await sees(page, text);
      await assertSound(page);
    }
  });

  it("would notice a clipped note", async () => {
    await visit(page, "#/jobs");
    await page.setViewportSize(PHONE);
    const style = (text) =>
      page.locator(".empty p").evaluate((note, css) => (note.style.cssText = css), text);
    await style("overflow: hidden; white-space: nowrap; text-overflow: ellipsis");
    assert.notDeepEqual(await clipped(page), []);
    await style("");
  });

  it("shows that it is loading, then the daemon's refusal, and recovers by itself", async () => {
    let answer;
    const answering = new Promise((done) => (answer = done));
    const refusal = { status: 503, json: { error: "the daemon is busy; try again" } };
    await page.route("**/jobs", (route) => answering.then(() => route.fulfill(refusal)));
    await page.reload();
    await page.getByRole("status", { name: "Loading" }).waitFor();
    answer();
    await sees(page.getByRole("alert"), "The daemon is busy");
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await sees(page, "No jobs yet");
    assert.equal(await page.getByRole("alert").count(), 0);
  });

  it("follows the system's theme until one is chosen", async () => {
    const isDark = () =>
      page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
    assert.equal(await isDark(), false);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.equal(await isDark(), true);
    await page.getByRole("button", { name: "Theme: auto" }).click();
    await page.reload();
    await page.getByRole("button", { name: "Theme: light" }).waitFor();
    assert.equal(await isDark(), false);
  });

  it("keeps what it had when the daemon stops, and asks for a new link after a restart", async () => {
    await sees(page, "No jobs yet");
    await daemon.stop();
    await sees(page.getByRole("alert"), "may be out of date");
    await sees(page, "No jobs yet");
    await daemon.launch();
    await page.getByRole("heading", { name: "Sign in" }).waitFor();
    await assertSound(page);
  });
};
