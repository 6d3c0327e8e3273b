// A daemon of a test's own, in a scratch folder and on a free port of loopback.
import { execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { chmodSync, copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { findProgram } from "./browser.js";

const TOKEN = "a-token-for-tests-0123456789";

/** A job that runs this ends once there is a file `go`, or no folder. */
export const HELD = "until [ -e go ] || ! [ -e config.yaml ]; do sleep 0.1; done";
/** Some CPU, some memory and several processes, in well under a second. */
export const WORK = "seq 300000 | sort -r | gzip >/dev/null";

export async function until(holds) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(50)) {
    const value = await holds();
    if (value) return value;
  }
  throw new Error(`it never held: ${holds}`);
}

/** From below the range that the kernel gives to outgoing connections, which could take it. */
const freePort = () =>
  until(async () => {
    const port = randomInt(11_000, 30_000);
    const probe = createServer().listen(port, "127.0.0.1");
    if (!(await once(probe, "listening").catch(() => false))) return null;
    await once(probe.close(), "close");
    return port;
  });

/** With the `agent` alone in it, where any user can run it. */
export class Scratch {
  folder = mkdtempSync(join(tmpdir(), "tidemark-web-"));

  constructor() {
    chmodSync(this.folder, 0o755);
    copyFileSync(findProgram("agent"), this.path("agent"));
  }

  path = (name) => join(this.folder, name);
  write = (name, text) => writeFileSync(this.path(name), text);
  remove = () => rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });

  /** Gives what it printed. Only the copy can run as another `uid`, and it has no `dag`. */
  async agent(words, { uid, alone = uid !== undefined } = {}) {
    const env = {
      PATH: process.env.PATH,
      TIDEMARK_SOCKET: this.path("agent.sock"),
      XDG_STATE_HOME: this.path("local"),
    };
    const options = { cwd: this.folder, env, uid, gid: uid };
    return (await promisify(execFile)(alone ? this.path("agent") : "agent", words, options)).stdout;
  }
}

export class Daemon extends Scratch {
  static async start(config) {
    const daemon = new Daemon();
    const address = `127.0.0.1:${await freePort()}`;
    daemon.url = `http://${address}`;
    const whole = {
      socket: daemon.path("agent.sock"),
      state: { path: daemon.path("state") },
      defaults: { workingDirectory: daemon.folder },
      ...config,
      web: { listen: [address], authToken: { value: TOKEN }, ...config.web },
    };
    daemon.write("config.yaml", JSON.stringify(whole));
    await daemon.launch();
    return daemon;
  }

  async launch() {
    let log = "";
    const options = { stdio: ["ignore", "ignore", "pipe"] };
    this.process = spawn("agent", ["daemon", "-c", this.path("config.yaml")], options);
    this.process.stderr.on("data", (text) => (log += text));
    await until(() => {
      if (this.process.exitCode !== null) throw new Error(`the daemon ended: ${log}`);
      return this.api("/healthz").catch(() => false);
    });
  }

  async stop() {
    if (this.process.kill()) await once(this.process, "exit");
    this.process.stderr.destroy();
  }

  async close() {
    await this.stop();
    this.remove();
  }

  fetch(path, { token = TOKEN, body, method = body ? "POST" : "GET", headers } = {}) {
    const all = { Authorization: `Bearer ${token}`, ...headers };
    return fetch(this.url + path, { method, headers: all, body: body && JSON.stringify(body) });
  }

  async api(path, options) {
    const response = await this.fetch(path, options);
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  }

  start = (path) => this.api(`${path}/start`, { method: "POST" });

  /** Starts the job or the DAG at that path, and gives the record once it has ended. */
  async run(path) {
    const { run_id } = await this.start(path);
    await until(async () =>
      (await this.api(`${path}/runs`)).runs.some((run) => run.run_id === run_id),
    );
    return this.api(`${path}/runs/${run_id}`);
  }

  link = async (uid) => (await this.agent(["ui"], { uid })).trim();
}
