import assert from "node:assert/strict";
import { after, it } from "node:test";
import { pathToFileURL } from "node:url";
import { size } from "../../agent/ui/web/src/lib/format.js";
import { MARKUP, assertSound, assertStaysText, newPage, region, sees } from "./browser.js";
import { Scratch, WORK } from "./daemon.js";

export default () => {
  const scratch = new Scratch();
  after(() => scratch.remove());

  async function opened(file) {
    const page = await newPage({ offline: true });
    await page.goto(pathToFileURL(scratch.path(file)).href);
    await sees(page, "Measured by Tidemark");
    assert.equal(page.requested.length, 1);
    return page;
  }

  it("is written by the agent alone, and shows the record", async () => {
    const words = [
      "run",
      "--json",
      "-o",
      "-",
      "--html",
      "run.html",
      "--",
      "sh",
      "-c",
      WORK,
      MARKUP,
    ];
    const { resources } = JSON.parse(await scratch.agent(words, { alone: true }));
    const page = await opened("run.html");
    await sees(region(page, "What made the peak"), size(resources.max_memory_bytes));
    await sees(region(page, "Timeline"), /^sort \d+/);
    await page.getByRole("img", { name: "Memory over time" }).waitFor();
    await assertStaysText(page);
  });

  it("says so when the figures are sampled", async () => {
    await scratch.agent([
      "run",
      "--source",
      "proc",
      "--history",
      "0",
      "--html",
      "proc.html",
      "true",
    ]);
    const page = await opened("proc.html");
    await sees(page, "These figures are not exact");
    await assertSound(page);
  });

  it("refuses a bad file before the command runs", async () => {
    await assert.rejects(scratch.agent(["run", "--html", "absent/run.html", "echo", "ran"]), {
      code: 125,
      stdout: "",
    });
    await assert.rejects(
      scratch.agent(["run", "--html", "same", "-o", "./same", "true"]),
      /a file of its own/,
    );
  });

  it("shows a DAG's run, and each task's", async () => {
    const tasks = [
      { id: "pack", command: WORK },
      { id: "say", command: ["true", MARKUP], dependsOn: ["pack"] },
    ];
    scratch.write("dag.yaml", JSON.stringify({ name: "release", tasks }));
    const run = JSON.parse(
      await scratch.agent(["dag", "run", "dag.yaml", "--json", "--html", "dag.html"]),
    );
    const page = await opened("dag.html");
    await sees(page, "2 of 2");
    const peak = run.peak_memory_bytes;
    assert.ok(peak >= run.tasks.pack.resources.max_memory_bytes);
    await sees(page.locator(".stats"), size(peak));
    await page.getByRole("img", { name: "cpu_slots over time" }).waitFor();
    await region(page, "Graph").getByRole("button", { name: "say" }).click();
    await assertStaysText(page);
  });
};
