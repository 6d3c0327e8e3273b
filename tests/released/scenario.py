"""What a user does with an agent: it leaves state, and later asks about that state."""
import contextlib
import http.client
import http.server
import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

JOBS = ["ok", "fails", "unmonitored", "timed-out", "licensed", "unstartable"]
APP_RUNS = "/apps/shop/jobs/invoice/runs"
NODES = {"total": 30, "claimed": 28, "unclaimed": 1, "by_state": {"allocated": 28, "down": 2}}
READING = {"reading": {"scheduler": "condor", "unit": "slots", "slots": NODES,
                       "cores": {"total": 120.5, "claimed": 100}, "partitionable": True,
                       "queue": {"running": 28, "idle": 7, "busiest": [{"name": "a", "idle": 7}]},
                       "machine_domains": {"farm.example.org": 30}},
           "queues": ["analysis"], "interval": 3e7, "own_field": [1, "two"]}
NODE = {"node": {"host": "peer", "cpu": {"count": 4, "percent": 12.5}}, "interval": 3e7,
        "jobs": {"total": 2, "failing": 1, "problems": [{"name": "x", "problem": "failed"}]}}


def agent(*arguments: str) -> str:
    done = subprocess.run(["agent", *arguments], capture_output=True, check=False)
    return (done.stdout or done.stderr).decode(errors="replace")


def request(method: str, path: str, body: Any = None) -> dict[str, Any]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", 9745)) as connection:
        connection.request(method, path, None if body is None else json.dumps(body),
                           {"Authorization": "Bearer the-token-of-the-test"})
        response = connection.getresponse()
        text = response.read().decode()
    return {"status": response.status, "body": text if path == "/metrics" else json.loads(text)}


def tool(name: str, /, **arguments: Any) -> Any:
    reply = request("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                                     "params": {"name": name, "arguments": arguments}})
    for part in reply["body"]["result"]["content"]:
        part["text"] = json.loads(part["text"])
    return reply


def until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if holds():
                return
        time.sleep(0.02)
    raise TimeoutError


def runs_of(job: str) -> Any:
    return request("GET", f"/jobs/{job}/runs")["body"]["runs"]


@contextlib.contextmanager
def daemon() -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(["agent", "daemon", "-c", "config.yaml"]) as process:
        try:
            until(lambda: request("GET", "/healthz"))
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def webhook_sink() -> Iterator[dict[str, Any]]:
    received: dict[str, Any] = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            received[self.path] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 9746), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield received
        server.shutdown()


def report_as_an_app() -> None:
    request("POST", "/apps/shop/sync", {
        "integration": "quartz", "defaults": {"grace": "5m", "stuckAfter": "36500d"},
        "jobs": [{"name": "invoice", "schedules": [{"expression": "0 4 30 2 *"}]},
                 {"name": "odd", "schedules": [{"opaque": "it has a calendar"}]}]})
    request("POST", f"{APP_RUNS}/r1/close", {"outcome": "success", "duration_seconds": 2,
                                             "cpu_seconds": 1.5, "output": "sent"})
    request("POST", f"{APP_RUNS}/r2/close", {"outcome": "failure", "error": "no paper"})
    request("POST", f"{APP_RUNS}/r3/open", {"firing": "f3", "attempt": 2, "trigger": "manual"})


def leave_state() -> None:
    """In the working folder: `state` of a daemon that was killed, and `home` of a user."""
    agent("dag", "run", "dag.yaml")
    agent("run", "--name", "checked", "--", "false")
    agent("check", "-c", "check.yaml")
    with daemon() as process:
        for job in [*JOBS, "ok", "pipe"]:
            before = len(runs_of(job))
            agent("start", job)
            until(lambda: len(runs_of(job)) > before)
        agent("run", "--name", "named", "--", "echo", "not it")
        agent("pause", "paused")
        agent("silence", "timed-out", "--for", "1s")
        report_as_an_app()
        request("POST", "/api/host-reports/grid", READING)
        request("POST", "/api/host-reports/peer", NODE)
        agent("start", "spooled")
        time.sleep(0.2)
        process.kill()
    time.sleep(1.5)
    agent("run", "--name", "unchecked", "--", "true")
    agent("run", "--name", "orphaned", "--", "sh", "-c", "kill -9 $PPID")


def read_jobs() -> dict[str, Any]:
    paths = ["/healthz", "/jobs", "/alerts", "/alerts?job=fails&limit=1", "/jobs/none", "/dags",
             "/dags/pipe", "/dags/pipe/runs", "/dags/pipe/runs/latest", "/dags/pipe/logs",
             "/dags/ok", "/jobs/ok/runs/none", "/jobs/paused/workers", "/pool", "/api/pools",
             "/api/pools/grid", "/api/fleet", "/api/host-reports", "/api/host-reports/grid",
             "/api/host-reports/grid/history", "/api/queues/analysis", "/api/pools/none"]
    for job in [*JOBS, "spooled", "named", "shop:invoice"]:
        parts = ["", "/runs", "/resources", "/workers", "/logs"]
        paths += [f"/jobs/{job}{part}" for part in [*parts, f"/runs/{runs_of(job)[0]['run_id']}"]]
    return {f"GET {path}": request("GET", path) for path in paths}


def read_by_other_means() -> dict[str, Any]:
    replies = {f"tool {name}": tool(name) for name in [
        "cron_list_jobs", "cron_list_alerts", "dag_list", "pool_get", "pool_list_pools"]}
    for name in ["cron_get_job_runs", "cron_get_job_resources", "cron_get_job_workers"]:
        replies[f"tool {name}"] = tool(name, name="ok")
    for name in ["dag_get_runs", "dag_get_run"]:
        replies[f"tool {name}"] = tool(name, name="pipe")
    for command in ["runs ok", "runs named", "runs unstartable", "runs shop:invoice", "logs ok",
                    "alerts", "dags pipe", "grants"]:
        replies[f"agent {command}"] = agent(*command.split())
    for command in ["jobs", "runs ok", "logs ok", "alerts", "dags pipe", "grants", "pool list"]:
        replies[f"agent {command} --json"] = json.loads(agent(*command.split(), "--json"))
    samples = (line.rsplit(" ", 1) for line in request("GET", "/metrics")["body"].splitlines()
               if line.startswith(("tidemark_job_", "tidemark_dag_")) and "_next_run_" not in line)
    replies["metrics"] = {series: round(float(value), 5) for series, value in samples}
    return replies


def change_things() -> dict[str, Any]:
    now = int(time.time())
    sample = {"schema": "pool-sample/1", "sampled_at": now, "machine": {"error": "refused"},
              "account": {"name": "climate", "pending_jobs": 9},
              "partition": {"name": "cpu", "nodes": NODES}}
    workers = [{"queue": "far-cpu", "id": 1, "submitted_at": now - 90, "started_at": now - 30,
                "finished_at": now, "status": "done", "node": "n1", "pool_sample": sample},
               {"queue": "other", "id": "2", "submitted_at": now - 90, "started_at": now - 80,
                "node": "w1.farm.example.org"}]
    posts: list[tuple[str, Any]] = [
        ("/jobs/paused/resume", None), ("/jobs/ok/pause", None), ("/jobs/ok/cancel", None),
        ("/jobs/fails/unsilence", None), ("/jobs/fails/silence", None),
        ("/dags/pipe/pause", None), ("/dags/ok/start", None), ("/apps/shop/sync", {}),
        (f"{APP_RUNS}/r3/close", {"outcome": "success", "duration_seconds": 1}),
        (f"{APP_RUNS}/r3/take-back", {}), ("/api/host-reports/submit", {"workers": workers}),
        ("/api/host-reports/peer/forget", None)]
    replies = {f"POST {path}": request("POST", path, body) for path, body in posts}
    for path in ["/jobs/shop:invoice/runs/r3", "/api/queues", "/api/queues/other"]:
        replies[f"then GET {path}"] = request("GET", path)
    return replies


def ask() -> dict[str, Any]:
    """Of what leave_state() has left. Replies named `fresh ...` are measured anew."""
    replies = {"agent check": json.loads(agent("check", "-c", "check.yaml", "--json"))["open"]}
    stored = next(Path("home/tidemark/dags").iterdir())
    shutil.move(stored, "stored-dag")
    agent("dag", "run", "dag.yaml")  # Its folder is named after its path.
    shutil.copytree("stored-dag", next(stored.parent.iterdir()), dirs_exist_ok=True)
    replies["agent dag plan"] = json.loads(agent("dag", "plan", "--json", "dag.yaml"))
    document = json.loads(agent("dag", "run", "--resume", "--json", "dag.yaml"))
    replies["resumed task"] = document["tasks"]["first"]
    replies["fresh document"] = document
    with webhook_sink() as received, daemon():
        until(lambda: len(received) == 2 and runs_of("spooled") and all(
            not alert["undelivered"] for alert in request("GET", "/alerts")["body"]["alerts"]))
        replies |= {"webhooks": received} | read_jobs() | read_by_other_means() | change_things()
        for path in ["/node", "/node/history"]:
            replies[f"fresh GET {path}"] = request("GET", path)
        replies["fresh start"] = request("POST", "/jobs/unmonitored/start")
        replies["fresh record"] = json.loads(agent("run", "--json", "--", "sleep", "0.1"))
    return replies


@contextlib.contextmanager
def in_folder(folder: str, program: Path) -> Iterator[None]:
    for name in ["config.yaml", "check.yaml", "dag.yaml"]:
        shutil.copyfile(Path(__file__).with_name(name), Path(folder, name))
    os.environ.update(PATH=f"{program.parent}:/usr/bin:/bin", TZ="UTC", HOME=folder,
                      XDG_STATE_HOME=f"{folder}/home", TIDEMARK_SOCKET="agent.sock")
    with contextlib.chdir(folder):
        yield
