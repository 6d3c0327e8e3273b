import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, it } from "node:test";
import { firstCells, newPage, sees, signedIn, visit } from "./browser.js";
import { Daemon, until } from "./daemon.js";

const NOBODY = 65534;
const tokenOf = (page) => page.evaluate(() => localStorage.getItem("tidemark.session"));
const unlessRoot = { skip: process.getuid() !== 0 && !process.env.CI && "it needs root" };

export default () => {
  let daemon;
  before(
    async () =>
      (daemon = await Daemon.start({ jobs: [{ name: "private", command: "echo secret" }] })),
  );
  after(() => daemon.close());

  it("takes a link once, and leaves it in no address or request", async () => {
    const link = await daemon.link();
    const [first, second] = [await newPage(), await newPage()];
    await first.goto(link);
    await sees(first, "private");
    assert.equal(first.url(), `${daemon.url}/#/jobs`);
    assert.ok(
      first.requested.every((url) => url.startsWith(daemon.url) && !url.includes(link.slice(-64))),
    );
    await first.reload();
    await sees(first, "private");

    await second.goto(link);
    await sees(second, "This link has been used, or has expired");
    await sees(second, "agent ui");
  });

  it("gives nothing to a page on another port", async (test) => {
    const heard = [];
    const other = createServer((request, response) => {
      heard.push(request.headers.cookie, request.headers.authorization);
      response.setHeader("Content-Type", "text/html").end("<title>other</title>");
    });
    await once(other.listen(0, "127.0.0.1"), "listening");
    test.after(() => {
      other.close();
      other.closeAllConnections();
    });
    const page = await signedIn(daemon);
    await page.goto(`http://127.0.0.1:${other.address().port}/`);
    assert.equal(await tokenOf(page), null);
    const start = (url) =>
      fetch(`${url}/jobs/private/start`, {
        method: "POST",
        mode: "no-cors",
        credentials: "include",
      }).then(() => null);
    await page.evaluate(start, daemon.url);
    assert.deepEqual(heard.filter(Boolean), []);
    const job = await daemon.api("/jobs/private");
    assert.deepEqual([job.running, job.last_run], [0, null]);
  });

  it("lets no text become markup or script", async () => {
    const page = await signedIn(daemon);
    await assert.rejects(
      page.evaluate(() => document.write("<b>")),
      /TrustedHTML/,
    );
    const policy = (await daemon.fetch("/")).headers.get("Content-Security-Policy");
    assert.match(policy, /default-src 'none'.*frame-ancestors 'none'/);
    assert.doesNotMatch(policy, /unsafe|\*/);
  });

  it("shows an ordinary user only their own", unlessRoot, async () => {
    await daemon.agent(["run", "--name", "mine", "true"], { uid: NOBODY });
    const page = await signedIn(daemon, { uid: NOBODY });
    await sees(page, "mine");
    assert.deepEqual(await firstCells(page, "Jobs"), ["mine"]);
    await visit(page, "#/jobs/private/logs?owner=0");
    await sees(page, "There is no job 'private'");

    const token = await tokenOf(page);
    for (const path of ["/jobs/private/start", "/jobs/private/pause?owner=0"])
      assert.equal((await daemon.fetch(path, { token, method: "POST" })).status, 404, path);
    const body = {
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name: "cron_list_jobs" },
    };
    const listed = (await daemon.api("/mcp", { token, body })).result.content[0].text;
    assert.deepEqual(
      JSON.parse(listed).map(({ name }) => name),
      ["mine"],
    );
    assert.equal((await daemon.fetch("/api/host-reports/farm", { token, body: {} })).status, 403);
    assert.equal(
      (await daemon.fetch("/api/host-reports/farm/forget", { token, method: "POST" })).status,
      403,
    );
  });

  it("ends the session at the daemon on signing out", async () => {
    const page = await signedIn(daemon);
    const token = await tokenOf(page);
    await page.getByRole("button", { name: "Sign out" }).click();
    await sees(page, "agent ui");
    await until(async () => (await daemon.fetch("/jobs", { token })).status === 401);
  });

  it("prints a link through a proxy, and refuses what is no address", async () => {
    assert.match(
      await daemon.agent(["ui", "--url", "https://example.org/cron"]),
      /^https:\/\/example.org\/cron\/#sign-in=\w{64}\n$/,
    );
    await assert.rejects(daemon.agent(["ui", "--url", "example.org"]), /is not an address/);
  });
};
