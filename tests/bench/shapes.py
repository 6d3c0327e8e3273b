"""Daemons that hold a history of a given shape, for interfaces.py.

One run of each kind is real. The rest of the ledger is copies, made while the daemon is down.
"""
import contextlib
import json
import os
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from running import ask, daemon, until

TOKEN = "a-token-for-the-benchmark"
LEDGER = "state/ledger.db"
CROWD = """
import os, sys, threading, time
count, lines = map(int, sys.argv[1:])
gate = threading.Event()
for _ in range(count):
    os.posix_spawn("/bin/true", ["true"], {})
for _ in range(count):
    threading.Thread(target=gate.wait).start()
sys.stdout.write('a line of "output", as a job prints it\\n' * lines)
time.sleep(0.1)
gate.set()
"""


@dataclass(frozen=True)
class Shape:
    name: str
    jobs: int = 10  # Besides `subject`, the one that is asked about. Each has 10 runs and fails.
    runs: int = 10  # The subject's, and as many alerts.
    points: int = 10  # In the series of its last 100 runs.
    processes: int = 2  # In its last run, and as many threads.
    lines: int = 10  # Of that run's output.
    tasks: int = 10  # In the DAG, all but one side by side.
    hosts: int = 2  # That report, each with a queue of 100 workers.
    name_length: int = 8

    def job_name(self, number: int) -> str:
        return f"job{number}".ljust(self.name_length, "x")

    def crowd(self) -> list[str]:
        return ["/usr/bin/python3", "-Sc", CROWD, str(self.processes), str(self.lines)]

    def graph(self) -> list[dict[str, Any]]:
        return [{"id": f"task{n}", "command": "/bin/true", "dependsOn": ["task0"] if n else []}
                for n in range(self.tasks)]

    def settings(self) -> dict[str, Any]:
        """For running.daemon."""
        failing = [{"name": self.job_name(n), "command": "false", "schedule": "7 3 1 1 *"}
                   for n in range(self.jobs)]
        subject = {"name": "subject", "command": self.crowd(), "maxOutput": "16M"}
        dags = [{"name": "graph", "tasks": self.graph()},
                {"name": "spare-graph", "tasks": self.graph()[:1]}]
        jobs = [subject, {"name": "spare", "command": "true"}, *failing]
        return {"jobs": f"{json.dumps(jobs)}\ndags: {json.dumps(dags)}\ncheckEvery: 1d",
                "state": "maxRunsPerJob: 1000000", "web": f"authToken: {TOKEN}"}


SHAPES = [Shape("small"),
          Shape("tenfold", jobs=1000, runs=1000, points=240, processes=200, lines=1500, tasks=1000,
                hosts=20),
          Shape("deep", runs=100_000, points=240),
          Shape("wide", jobs=10_000, name_length=128, hosts=500),
          Shape("heavy", runs=100, points=2000, processes=2000, lines=400_000, tasks=10_000)]


def host_report(queue: str) -> dict[str, Any]:
    now = time.time()
    workers = [{"queue": queue, "id": str(n), "submitted_at": now - 900, "started_at": now - n}
               for n in range(100)]
    reading = {"slots": {"total": 10, "claimed": 9, "claimed_fraction": 0.9}}
    return {"node": {"host": queue}, "workers": workers, "collected_at": now, "reading": reading}


def run_once(job: str) -> None:
    ask("start", job=job)
    until(lambda: ask("runs", job=job)["runs"])


def copy_rows(ledger: sqlite3.Connection, table: str, where: str, numbers: range,
              **changed: str) -> None:
    """One copy for each number, which the SQL of the changed columns knows as `n`."""
    columns = [changed.get(row[1], row[1]) for row in ledger.execute(f"PRAGMA table_info({table})")]
    ledger.execute(
        f"WITH RECURSIVE numbers(n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM numbers "
        f"WHERE n < ?2), copied AS MATERIALIZED (SELECT * FROM {table} WHERE {where}) "
        f"REPLACE INTO {table} SELECT {', '.join(columns)} FROM numbers, copied",
        (numbers[0], numbers[-1]))


def multiply(ledger: sqlite3.Connection, shape: Shape) -> None:
    ledger.create_function("job_name", 1, shape.job_name)
    ids = dict(ledger.execute("SELECT name, id FROM jobs"))
    first, subject = f"name = '{shape.job_name(0)}'", ids["subject"]
    failure = f"job = {ids[shape.job_name(0)]} AND number = 1"
    others = range(1, shape.jobs)
    older = {"run_id": "'old' || n", "number": "-n", "started_at": "started_at - n",
             "summary": "replace(summary, run_id, 'old' || n)"}
    copy_rows(ledger, "jobs", first, others, id="1000 + n", name="job_name(n)")
    copy_rows(ledger, "watches", first, others, name="job_name(n)")
    copy_rows(ledger, "alerts", first, range(1, shape.runs), name="'subject'", id="'0' || n")
    copy_rows(ledger, "alerts", first, others, name="job_name(n)", id="id || n")
    copy_rows(ledger, "runs", failure, range(10, 10 * shape.jobs), job="1000 + n / 10", **older)
    copy_rows(ledger, "runs", failure, range(1, shape.runs), job=str(subject), **older)
    series = [[1.8e9 + n + 0.125, 99.5, 2**27 + n, 2**26 + n] for n in range(shape.points)]
    ledger.execute("UPDATE runs SET series = ? WHERE job = ? AND number > -100",
                   (json.dumps(series, separators=(",", ":")), subject))


def prepare(shape: Shape) -> None:
    """In the working folder, which then serves running.daemon(**shape.settings())."""
    Path("dag.json").write_text(json.dumps({"pool": {"cpu_slots": 2}, "tasks": shape.graph()}))
    with daemon(**shape.settings()):
        for job in (shape.job_name(0), "subject", "graph"):
            run_once(job)
        ask("silence", job=shape.job_name(0), **{"for": "1h"})
        for n in range(shape.hosts):
            answer = ask("post_host_report", key=f"host{n}", body=host_report(f"queue{n}"))
            assert "error" not in answer, answer
    with contextlib.closing(sqlite3.connect(LEDGER)) as ledger, ledger:
        ledger.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        multiply(ledger, shape)
    os.sync()
