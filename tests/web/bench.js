// How soon the list of 10,000 jobs can be used. It prints seconds, as JSON, for tests/bench/dashboard.py.
import { closeBrowser, signedIn } from "./browser.js";
import { Daemon } from "./daemon.js";

const median = (values) => values.sort((one, other) => one - other)[values.length >> 1];

/** Runs in the page. Gives the time at which the frame after `selector` appears has been painted. */
async function painted(selector) {
  while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() / 1000;
}

async function timed(page, action, selector) {
  const began = await page.evaluate(() => performance.now() / 1000);
  await page.evaluate(action);
  return (await page.evaluate(painted, selector)) - began;
}

const jobs = Array.from({ length: 10_000 }, (_, index) => ({
  name: `job${index}`,
  command: ["true"],
  schedule: `${index % 60} 3 1 1 *`,
}));
const daemon = await Daemon.start({ jobs });
try {
  const page = await signedIn(daemon);
  const times = { open: [], sort: [], filter: [] };
  const sort = () => document.querySelector("th:nth-child(5) button").click();
  const filter = () =>
    Object.assign(document.querySelector("input"), { value: "9999" }).dispatchEvent(
      new Event("input"),
    );
  for (let round = 0; round < 7; round++) {
    await page.reload({ waitUntil: "commit" });
    times.open.push(await page.evaluate(painted, "tbody tr"));
    times.sort.push(await timed(page, sort, "th:nth-child(5)[aria-sort]"));
    times.filter.push(await timed(page, filter, "tbody tr:only-child"));
  }
  console.log(
    JSON.stringify(
      Object.fromEntries(Object.entries(times).map(([name, all]) => [name, median(all)])),
    ),
  );
} finally {
  await closeBrowser();
  await daemon.close();
}
