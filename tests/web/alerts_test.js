import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { assertSound, region, sees, signedIn } from "./browser.js";
import { Daemon } from "./daemon.js";

export default () => {
  let daemon, page;
  before(async () => {
    daemon = await Daemon.start({
      jobs: [{ name: "backup", command: "test -e go || { echo no vault; exit 7; }" }],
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
};
