import assert from "node:assert/strict";
import { after, before, it } from "node:test";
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
import { Daemon, until } from "./daemon.js";

const ago = (seconds) => new Date(Date.now() - 1000 * seconds).toISOString();

const reading = (queue, claimed) => ({
  scheduler: "condor",
  unit: "slots",
  slots: {
    total: 40,
    claimed,
    unclaimed: 40 - claimed,
    by_state: { Claimed: claimed, Unclaimed: 40 - claimed },
  },
  cores: { total: 320, claimed: 8 * claimed },
  claimed_fraction: claimed / 40,
  claimed_core_fraction: claimed / 40,
  partitionable: true,
  queue,
  machine_domains: { "farm.example.org": 10 },
});

const sample = () => ({
  schema: "pool-sample/1",
  sampled_at: ago(60),
  node: "n17",
  job: "5120",
  machine: { running_jobs: 900, running_nodes: 2800, pending_jobs: 7000, pending_nodes: 41000 },
  account: {
    name: "climate",
    running_jobs: 4,
    running_nodes: 4,
    pending_jobs: 96,
    pending_nodes: 96,
    oldest_pending_seconds: 64800,
  },
  partition: {
    name: "cpu",
    nodes: { total: 3000, claimed: 2700, unclaimed: 300, by_state: { allocated: 2700, idle: 300 } },
  },
});

function reports() {
  const jobs = { running: 30, idle: 410, held: 2 };
  const worker = (queue, id, more) => ({ queue, id, submitted_at: ago(7200), ...more });
  const node = {
    host: "b7",
    cpu: { scope: "host", count: 8, percent: 42 },
    memory: { scope: "host", total_bytes: 800, used_bytes: 200, percent: 25 },
  };
  const health = {
    total: 12,
    running: 2,
    paused: 0,
    failing: 1,
    alerting: 1,
    problems: [{ name: "backup", problem: "missed" }],
  };
  return {
    grid: {
      collected_at: ago(1),
      queues: ["analysis"],
      reading: reading({ ...jobs, busiest: [{ name: MARKUP, ...jobs }] }, 30),
    },
    campus: {
      collected_at: ago(7200),
      queues: ["teaching"],
      reading: reading({ error: "the schedd timed out" }, 10),
    },
    submit: {
      workers: [
        worker("analysis", "1"),
        worker("analysis", "2", { started_at: ago(6000), finished_at: ago(60), status: "success" }),
        worker("cloud", "3"),
        worker("hpc-cpu", "4", {
          started_at: ago(600),
          finished_at: ago(30),
          status: "success",
          pool_sample: sample(),
        }),
      ],
    },
    "build-7": { node, jobs: health },
    "build-8": { node, jobs: health, interval: 1 },
  };
}

export default () => {
  let daemon, page;
  const drawsOn = async (queue) => (await daemon.api(`/api/queues/${queue}`)).pool?.reading;
  before(async () => {
    daemon = await Daemon.start({
      batchPools: [{ name: "hpc", source: "sample", queuePrefix: "hpc-" }],
    });
    for (const [key, body] of Object.entries(reports()))
      await daemon.api(`/api/host-reports/${key}`, { body });
    await until(async () => (await drawsOn("analysis")) && drawsOn("hpc-cpu"));
    page = await signedIn(daemon);
  });
  after(() => daemon.close());

  it("sorts queues, with what is unknown last either way", async () => {
    await visit(page, "#/queues");
    await assertSound(page);
    const header = page.getByRole("columnheader", { name: "Pool claimed" });
    const sortedBy = async (direction) => {
      await header.getByRole("button").press("Enter");
      await header.and(page.locator(`[aria-sort=${direction}]`)).waitFor();
      return (await firstCells(page, "Queues")).slice(0, 3);
    };
    assert.deepEqual(await sortedBy("descending"), ["hpc-cpu", "analysis", "teaching"]);
    assert.deepEqual(await sortedBy("ascending"), ["teaching", "analysis", "hpc-cpu"]);
  });

  it("shows a queue's pool and workers", async () => {
    await page.getByRole("link", { name: "analysis" }).click();
    for (const text of ["75%", "of its cores", "410"]) await sees(region(page, "Batch pool"), text);
    for (const text of ["the oldest for 2h", "20m 00s", "success 1"])
      await sees(region(page, "Workers"), text);
    await assertStaysText(page);
  });

  it("says in words what is stale, failed, sampled or unknown", async () => {
    const said = {
      teaching: ["Stale", "the schedd timed out"],
      "hpc-cpu": ["Sampled by job 5120 on n17", "4 running, 96 pending", "41,000 nodes"],
      cloud: ["No pool is known"],
    };
    for (const [queue, texts] of Object.entries(said)) {
      await visit(page, `#/queues/${queue}`);
      for (const text of texts) await sees(region(page, "Batch pool"), text);
      await assertSound(page);
    }
  });

  it("shows the fleet, and a silent node as stale", async () => {
    await until(async () =>
      (await daemon.api("/api/fleet")).nodes.some(({ state }) => state === "stale"),
    );
    await visit(page, "#/fleet");
    await sees(page, "2 of 3");
    await sees(page.getByRole("row", { name: "build-8" }), "Stale");
    for (const text of ["42%", "backup: missed"])
      await sees(page.getByRole("row", { name: "build-7" }), text);
    await assertSound(page);
  });

  it("shows reports that leave out all that they may", async () => {
    const pool_sample = { schema: "pool-sample/1", sampled_at: ago(0) };
    const body = {
      reading: { slots: { by_state: { Claimed: null } }, queue: { busiest: [{}, {}] } },
      node: {},
      jobs: { problems: [{}] },
      workers: [{ queue: "hpc-cpu", id: "5", submitted_at: ago(9), pool_sample }],
    };
    await daemon.api("/api/host-reports/sparse", { body });
    await until(async () => (await daemon.api("/api/pools/hpc")).sample.job === "5");
    const said = {
      "#/pools/sparse": "Slots claimed",
      "#/queues/hpc-cpu": "Sampled by job 5,",
      "#/fleet": "counting 2 of 4 nodes",
    };
    for (const [address, text] of Object.entries(said)) {
      await visit(page, address);
      await sees(page, text);
      await assertSound(page);
    }
  });
};
