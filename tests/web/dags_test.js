import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { assertSound, region, sees, signedIn, visit } from "./browser.js";
import { Daemon, HELD, WORK } from "./daemon.js";

const LONG_ID = "publish-the-model-and-tell-everyone-who-has-asked-about-it";
const TASKS = [
  { id: "fetch", command: WORK },
  { id: "train", command: HELD, dependsOn: ["fetch"], resources: { gpu: 3 } },
  { id: "check", command: "exit 4", dependsOn: ["train"] },
  { id: LONG_ID, command: "true", dependsOn: ["fetch", "check"] },
];

export default () => {
  let daemon, page;
  const box = (name) => region(page, "Graph").getByRole("button", { name });
  before(async () => {
    daemon = await Daemon.start({ pool: { gpu: 4 }, dags: [{ name: "model", tasks: TASKS }] });
    page = await signedIn(daemon);
  });
  after(() => daemon.close());

  it("draws a DAG that has never run", async () => {
    await visit(page, "#/dags");
    await page.getByRole("link", { name: "model" }).click();
    await sees(region(page, "Graph"), "Not run yet");
    assert.equal(await region(page, "Graph").locator("path").count(), 4);
    await assertSound(page);
  });

  it("follows a run, with what it holds of the pool", async () => {
    await page.getByRole("button", { name: "Start" }).click();
    await box("train Running").waitFor();
    await sees(region(page, "Schedule"), "at most 3 of 4");
    await assertSound(page);
    await visit(page, "#/dags");
    await sees(region(page, "The pool"), "model/train");
    await assertSound(page);
  });

  it("shows how each task ended, in order on the clock", async () => {
    daemon.write("go", "");
    await visit(page, "#/dags/model");
    await box(`${LONG_ID} Skipped`).waitFor();
    const schedule = region(page, "Schedule");
    await sees(schedule, "exit 4");
    const bars = await schedule
      .locator(".span:not(.waiting)")
      .evaluateAll((spans) => spans.map((span) => span.offsetLeft));
    assert.equal(bars.length, 3);
    assert.ok(bars[0] <= bars[1] && bars[1] < bars[2], String(bars));
    await box("fetch").press("Enter");
    await sees(region(page, "Programs"), "gzip");
    await assertSound(page);
    await page.getByRole("link", { name: "History" }).click();
    await sees(page.getByRole("table", { name: "Runs" }), "Failure");
  });
};
