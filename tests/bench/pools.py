"""Reading a pool of 100,000 slots and 500,000 jobs, beside a Python script that only counts states.

The clients are stand-ins that print files, so their own time and memory are left out.
"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import print_table

SLOTS = 100_000
JOBS = 500_000
SCHEDDS = 50

PYTHON = {
    "slurm": """
import collections, subprocess
for client in "sinfo", "squeue":
    lines = subprocess.check_output([client], text=True).splitlines()
    print(collections.Counter(line.split("|")[1] for line in lines))""",
    "condor": """
import collections, json, subprocess
ads = json.loads(subprocess.check_output(["condor_status"]))
print(collections.Counter(ad["State"] for ad in ads))""",
}


def write_pool(folder: Path) -> None:
    def client(name: str, script: str) -> None:
        (folder / name).write_text(f"#!/bin/sh\ncd '{folder}'\n{script}\n")
        (folder / name).chmod(0o755)

    hosts = [f"node{i:06}.rack{i % 40}.example.org" for i in range(SLOTS)]
    (folder / "nodes").write_text("".join(
        f"{host[:10]}|{'mixed|8/56' if i % 4 else 'idle~|0/64'}/0/64|{host}|{partition}\n"
        for i, host in enumerate(hosts) for partition in ("short*", "long")))
    (folder / "jobs").write_text("".join(
        f"{i // 100}_{i % 100}|{'PENDING' if i % 5 else 'RUNNING'}|8|1|project{i * 7 % 900}"
        f"|{1_700_000_000 + i}|{'Priority' if i % 5 else 'None'}\n" for i in range(JOBS)))
    (folder / "slots").write_text(json.dumps(
        [{"Cpus": 8, "Machine": host, "SlotType": "Dynamic" if i % 4 else "Partitionable",
          "State": "Claimed" if i % 4 else "Unclaimed"} for i, host in enumerate(hosts)], indent=1))
    (folder / "schedds").write_text(json.dumps(
        [{"Name": f"submit{i}", "TotalRunningJobs": JOBS // 5 // SCHEDDS, "TotalHeldJobs": 0,
          "TotalIdleJobs": JOBS * 4 // 5 // SCHEDDS} for i in range(SCHEDDS)]))
    client("sinfo", "exec cat nodes")
    client("squeue", "exec cat jobs")
    client("condor_status", 'case "$*" in *-schedd*) exec cat schedds ;; *) exec cat slots ;; esac')


def cost(command: list[str]) -> str:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        run = subprocess.run(["/usr/bin/time", "-f", "%M", *command], check=True,
                             capture_output=True, text=True)
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2f} s, {int(run.stderr) / 1024:.0f} MiB"


def row(system: str) -> list[str]:
    ours = ["agent", "pool", "read", f"--{system}"]
    reading = json.loads(subprocess.check_output(ours))["reading"]
    assert (reading["slots"]["total"], reading["claimed_fraction"]) == (SLOTS, 0.75)
    assert reading["queue"]["running"] + reading["queue"]["idle"] == JOBS
    return [system, cost(ours), cost([sys.executable, "-c", PYTHON[system]])]


with tempfile.TemporaryDirectory() as scratch:
    write_pool(Path(scratch))
    os.environ["PATH"] = f"{scratch}:{os.environ['PATH']}"
    print_table(["100,000 slots, 500,000 jobs", "`agent pool read`", "Python"], map(row, PYTHON))
