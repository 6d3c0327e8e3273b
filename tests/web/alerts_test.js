import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { assertSound, region, sees, signedIn, visit } from "./browser.js";
import { Daemon } from "./daemon.js";

const SHOP_TOKEN = "the-token-of-the-shop-0123456789";

export default () => {
  let daemon, page;
  before(async () => {
    daemon = await Daemon.start({
      jobs: [{ name: "backup", command: "test -e go || { echo no vault; exit 7; }" }],
      web: { appTokens: { shop: { value: SHOP_TOKEN } } },
    });
    await daemon.run("/jobs/backup");
    page = await signedIn(daemon);
  });
  after(() => daemon.close());

  it("leads from an alert to the output of its run", async () => {
    await page.getByRole("link", { name: /^Alerts ?1$/ }).click();
    await sees(region(page, "Open"), "Failed");
    await assertSound(page);
    await region(page, "Open").getByRole("link", { name: "backup" }).click();
    await sees(page.getByRole("log"), "no vault");
    await assertSound(page);
  });

  it("silences a job, and shows its recovery", async () => {
    await page.getByRole("button", { name: "Silence for 2 h" }).click();
    await sees(page, "Silence ends");
    assert.notEqual((await daemon.api("/jobs/backup")).silenced_until, null);
    await page.getByRole("button", { name: "Unsilence" }).click();
    await page.getByText("Silence ends").waitFor({ state: "detached" });
    daemon.write("go", "");
    await daemon.run("/jobs/backup");
    await page.getByRole("link", { name: /^Alerts/ }).click();
    await sees(page, "All is well");
    await sees(region(page, "Latest"), "Recovered");
  });

  it("shows of a job that an app reports only what was reported", async () => {
    const report = (path, body) => daemon.api(`/apps/shop/${path}`, { body, token: SHOP_TOKEN });
    const jobs = [{ name: "bill", schedules: [{ opaque: "it has a calendar" }] }];
    await report("sync", { integration: "any", jobs });
    const end = { outcome: "failure", error: "no ink", duration_seconds: 4, cpu_seconds: 2 };
    await report("jobs/bill/runs/a/close", end);
    await report("jobs/bill/runs/b/open", {});
    await visit(page, "#/alerts");
    await region(page, "Open").getByRole("link", { name: "shop:bill" }).click();
    await sees(page, "No schedule: it has a calendar");
    await sees(page.getByRole("table", { name: "Runs" }), "no ink");
    const tabs = page.getByRole("navigation", { name: "Views" }).getByRole("link");
    assert.deepEqual(await tabs.allInnerTexts(), ["History", "Logs", "Resources"]);
    await visit(page, "#/jobs/shop:bill/resources");
    await sees(page, /^0\.50 cores$/);
    await assertSound(page);
  });
};
