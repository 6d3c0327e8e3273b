// Every test of the dashboard and the report, in one process so that they share one browser.
import { after, describe } from "node:test";
import { closeBrowser } from "./browser.js";
import alerts from "./alerts_test.js";
import dags from "./dags_test.js";
import jobs from "./jobs_test.js";
import logic from "./logic_test.js";
import queues from "./queues_test.js";
import report from "./report_test.js";
import signIn from "./sign_in_test.js";
import states from "./states_test.js";
import workers from "./workers_test.js";

const suites = { logic, signIn, states, jobs, workers, dags, alerts, queues, report };
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(suites);

describe("web", () => {
  for (const name of wanted) describe(name, suites[name]);
  after(closeBrowser);
});
