import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { size } from "../../agent/ui/web/src/lib/format.js";
import {
  MARKUP,
  assertSound,
  assertStaysText,
  firstCells,
  region,
  sees,
  signedIn,
  visit,
} from "./browser.js";
import { Daemon, HELD, WORK, until } from "./daemon.js";

const LONG_NAME = "x".repeat(128);
const JOBS = [
  { name: "build", command: WORK, schedule: "0 0 29 2 *" },
  { name: "held", command: `echo begun; ${HELD}`, monitorResources: { interval: 0.1 } },
  { name: "plain", command: "true", monitorResources: false },
  {
    name: LONG_NAME,
    command: [
      "sh",
      "-c",
      `cp /bin/sh '<u>sh'; exec './<u>sh' -c 'printf "\\033[31m%s" "$0"; exit 3' "$0"`,
      MARKUP,
    ],
  },
  ...Array.from({ length: 120 }, (_, index) => ({ name: `z${index}`, command: "true" })),
];

export default () => {
  let daemon, page, built;
  const row = (name) =>
    page.getByRole("row").filter({ has: page.getByRole("link", { name, exact: true }) });
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  before(async () => {
    daemon = await Daemon.start({ jobs: JOBS, web: { nodeHistory: { interval: 1 } } });
    for (const name of ["build", "plain", LONG_NAME]) await daemon.run(`/jobs/${name}`);
    built = await daemon.run("/jobs/build");
    page = await signedIn(daemon);
  });
  after(() => daemon.close());

  it("lists jobs with their health and next run, a part at a time", async () => {
    await sees(row("build"), "Healthy");
    await sees(row("build"), /^in \d+ /);
    await sees(row(LONG_NAME), "Failed");
    await assertSound(page);
    assert.equal((await firstCells(page, "Jobs")).length, 100);
    await page.getByRole("button", { name: "Show more" }).click();
    await sees(page, "z119");
    await page.getByRole("button", { name: "Unhealthy 1" }).click();
    await row("build").waitFor({ state: "detached" });
    assert.deepEqual(await firstCells(page, "Jobs"), [LONG_NAME]);
    await page.getByRole("button", { name: "All 124" }).click();
  });

  it("is used by keyboard alone, and keeps the focus through refreshes", async () => {
    await page.keyboard.type("/BUIL");
    await row("held").waitFor({ state: "detached" });
    await page.keyboard.press("Enter");
    await page.waitForResponse("**/jobs");
    assert.equal(await focused(), "build");
    await page.keyboard.press("Enter");
    await sees(page, "Mean wall time");
    await page.keyboard.press("]");
    await sees(page, "The run wrote nothing");
    await page.keyboard.press("?");
    await sees(page.getByRole("dialog"), "Next and previous row");
    await page.keyboard.press("Escape");
    await page.keyboard.press("1");
    await page.getByRole("searchbox").fill("");
    await row("held").waitFor();
    await page.keyboard.press("ArrowDown");
    await page.keyboard.type("jjk");
    assert.equal(await focused(), "held");
  });

  it("reads a run's series only once its tab is open, and draws them", async () => {
    await visit(page, "#/jobs/build");
    await assertSound(page);
    assert.deepEqual(
      page.requested.filter((url) => /resources|workers|runs\//.test(url)),
      [],
    );
    await page.getByRole("link", { name: "Resources" }).click();
    await sees(page, size(built.resources.max_memory_bytes));
    await sees(region(page, "Trends"), "The last 2 runs");
    const over = region(page, "Over the run");
    const inked = (canvas) =>
      canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
    assert.ok(await over.locator("canvas").first().evaluate(inked));
    await over.getByRole("group").press("End");
    await sees(over, `Each page once${size(built.resources.series.at(-1)[3])}`);
    await assertSound(page);
  });

  it("links a run's views to each other", async () => {
    await visit(page, `#/jobs/build/resources?run=${built.run_id}`);
    await page.getByRole("link", { name: "What made the peak" }).click();
    await sees(region(page, "Programs"), "gzip");
    await assertSound(page);
    await page.getByRole("link", { name: "CPU by thread" }).click();
    await sees(page, built.resources.workers.headline);
    assert.ok(page.url().endsWith(built.run_id));
    await page.getByRole("link", { name: "CPU and memory by process" }).click();
    await region(page, "Timeline").waitFor();
  });

  it("points an unmonitored job at the setting", async () => {
    await visit(page, "#/jobs/plain/resources");
    await sees(page, "monitorResources: true");
  });

  it("keeps names, commands and output as text", async () => {
    await visit(page, `#/jobs/${LONG_NAME}/logs`);
    assert.equal(await page.getByRole("log").innerText(), MARKUP);
    await assertStaysText(page);
    await visit(page, `#/jobs/${LONG_NAME}/processes`);
    await assertStaysText(page, "<u>sh");
  });

  it("starts, follows, cancels, pauses and resumes a job", async () => {
    await visit(page, "#/jobs");
    const press = (name) => row("held").getByRole("button", { name }).click();
    await press("Start");
    await sees(row("held"), /^Mem \d/);
    await assertSound(page);
    await visit(page, "#/jobs/held/logs");
    await sees(page.getByRole("log"), "begun");
    await visit(page, "#/jobs/held/resources");
    await region(page, "Running now").locator("canvas").first().waitFor();

    await visit(page, "#/jobs");
    await press("Cancel");
    assert.equal((await daemon.api("/jobs/held")).running, 1);
    await press("Cancel: sure?");
    await until(async () => (await daemon.api("/jobs/held")).last_run?.outcome === "cancelled");
    await press("Pause");
    await sees(row("held"), "Paused");
    await press("Resume");
    await until(async () => !(await daemon.api("/jobs/held")).paused);
  });

  it("opens the node's history from its meter", async () => {
    await page.getByTitle("This node's load").click();
    await region(page, "History").getByRole("img", { name: "Memory over time" }).waitFor();
    await assertSound(page);
  });
};
