import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { MARKUP, assertSound, assertStaysText, region, sees, signedIn, visit } from "./browser.js";
import { Daemon, HELD } from "./daemon.js";

const LONG_NOTE = "12m 34s, less than the other workers, 0.43× their average, hottest on 4194303";

/** The longest of everything, on a live answer, since no quick run would give it. */
function stretched(live) {
  const bars = Array.from({ length: 32 }, (_, tid) => ({
    tid,
    cpu_seconds: 32 - tid,
    level: "even",
  }));
  const hottest = { tid: 4194303, ratio: 1234.5, extra_seconds: 999999 };
  const row = {
    kind: "workers",
    label: MARKUP,
    threads: 1024,
    cpu_seconds: 9999999,
    share_percent: 100,
    even_seconds: 16,
    bars,
    hottest,
    skewed: true,
    note: LONG_NOTE,
  };
  const worker = {
    tid: 4194303,
    name: "W".repeat(15),
    program: "M".repeat(15),
    cpu_seconds: 999999,
    percent: 100,
    level: "hot",
    note: LONG_NOTE,
  };
  return {
    ...live,
    state: "paused",
    first_look: false,
    next_read_seconds: 1,
    workers: {
      ...live.workers,
      headline: MARKUP,
      command: "perf record -t 4194303",
      busiest: [worker],
    },
    since_opened: { span_seconds: 600, rows: [row] },
    chart: [
      [0, 30, 1, 100, 20],
      [5, 31, 1, 99, 21],
      [10, null, null, null, null],
      [15, 9, 1, 50, 5],
    ],
  };
}

export default () => {
  let daemon, page;
  before(async () => {
    daemon = await Daemon.start({ jobs: [{ name: "held", command: HELD }] });
    await daemon.start("/jobs/held");
    page = await signedIn(daemon, { permissions: ["clipboard-read", "clipboard-write"] });
  });
  after(() => daemon.close());

  it("gives a first look at a live run, and its processes", async () => {
    await visit(page, "#/jobs/held/workers");
    await sees(page, "A first look");
    await sees(region(page, "Where the CPU went"), "In all");
    await assertSound(page);
    await page.getByRole("link", { name: "CPU and memory by process" }).click();
    await sees(region(page, "Running now"), "until [ -e go ]");
    await assertSound(page);
  });

  it("clips no note, however long", async () => {
    const json = stretched(await daemon.api("/jobs/held/workers"));
    await page.route("**/workers?owner=*", (route) => route.fulfill({ json }));
    await visit(page, "#/jobs/held/workers");
    await page.reload();
    await sees(region(page, "Busiest workers"), LONG_NOTE);
    await sees(region(page, "Where the CPU went"), LONG_NOTE);
    await assertStaysText(page);
  });

  it("reads both charts at one time, and nothing within a break", async () => {
    const charts = page.getByRole("group", { name: /^Workers/ });
    await charts.press("Home");
    await sees(charts, "All CPU30%");
    await sees(charts, "Busiest worker100%");
    for (let step = 0; step < 30; step++) await charts.press("ArrowRight");
    await sees(charts, "Busiest worker–");
  });

  it("copies the command, switches the span and resumes", async () => {
    await page.getByRole("button", { name: "Copy" }).click();
    await sees(page, "Copied");
    assert.equal(
      await page.evaluate(() => navigator.clipboard.readText()),
      "perf record -t 4194303",
    );
    await page.getByRole("button", { name: "Since the run began" }).click();
    await region(page, "Where the CPU went").getByText(LONG_NOTE).waitFor({ state: "detached" });
    await Promise.all([
      page.waitForRequest(/resume=1/),
      page.getByRole("button", { name: "Resume reading" }).click(),
    ]);
  });
};
