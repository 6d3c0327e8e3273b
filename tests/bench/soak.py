"""A daemon under fork storms, reloads, scrapes, a full disk and SIGKILL.

usage: soak.py [MINUTES]     (20)

It fails unless memory, descriptors and map entries stay flat, and every run that started is in the
ledger exactly once. A restart would hide a leak, so the kills come in the first rounds, and one
daemon must then last through the rest.
"""
import collections
import contextlib
import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from common import MIB, output, print_table
from running import ask, fetch, free_port, in_scratch, until

ROUNDS = 10
ROUNDS_WITH_KILLS = 4
HASH_MAP = 1
MOST_GROWTH_MIB = 2
MARK = "echo $TIDEMARK_RUN_ID >>marks"
REPORT = {"report": {"shell": {"command": "true"}}}
JOBS: dict[str, dict[str, Any]] = {
    "brief": {"schedule": "every 1s", "command": MARK},
    "late": {"schedule": "every 2s", "command": MARK, "jitter": "5s"},
    "loud": {"schedule": "every 5s", "command": f"{MARK}; seq 20000"},
    "storm": {"schedule": "every 10s",
              "command": f"{MARK}; workload in-sequence 1000; workload at-once 200"},
    "flaky": {"schedule": "every 7s", "command": f"{MARK}; false", "onAlert": REPORT,
              "onFailure": {"retry": {"maximumRetries": 2}, **REPORT}},
    "replaced": {"schedule": "every 3s", "command": f"{MARK}; sleep 4",
                 "concurrencyPolicy": "Replace"},
    "forbidden": {"schedule": "every 2s", "command": f"{MARK}; sleep 3",
                  "concurrencyPolicy": "Forbid", "resources": {"turn": 1}}}


@dataclass
class Sample:
    memory_mib: float
    descriptors: int
    map_entries: int


class Subject:
    """The daemon, in the working folder."""

    def __init__(self) -> None:
        self.port = free_port()
        self.configure()
        self.start()

    def configure(self) -> None:
        passing = {"passing": {"command": "true"}} if random.getrandbits(1) else {}
        Path("config.yaml").write_text(json.dumps({
            "socket": "agent.sock", "checkEvery": "1s", "pool": {"turn": 1},
            "state": {"path": "disk/state", "maxRunsPerJob": 10_000_000},
            "web": {"listen": [f"127.0.0.1:{self.port}"]},
            "defaults": {"workingDirectory": ".", "environment": {"PATH": os.environ["PATH"]}},
            "jobs": [{"name": name, **job} for name, job in (JOBS | passing).items()]}))

    def start(self) -> None:
        with open("daemon.log", "a") as log:
            self.process = subprocess.Popen(["agent", "daemon", "-c", "config.yaml"], stderr=log)
        until(lambda: self.process.poll() is not None or fetch(self.port, "/healthz"))
        if self.process.poll() is not None:
            sys.exit(f"the daemon did not start:\n{Path('daemon.log').read_text()[-2000:]}")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        if random.getrandbits(1):  # While it starts the jobs of that second.
            time.sleep(1 - time.time() % 1 + random.uniform(0, 0.004))
        self.process.kill()
        self.process.wait()
        run_named()
        time.sleep(random.uniform(0, 1.5))
        self.start()

    def reload(self) -> None:
        Path("config.yaml").write_text("jobs: [")
        for _ in range(2):
            self.process.send_signal(signal.SIGHUP)
            time.sleep(0.1)
            self.configure()

    def scrape(self) -> None:
        for name in JOBS:
            if "tidemark_" not in fetch(self.port, "/metrics"):
                sys.exit("a scrape failed")
            for verb in ("jobs", "alerts", "resources", "logs", "workers"):
                ask(verb, job=name)

    def rest(self) -> None:
        for name in JOBS:
            ask("pause", job=name)
            ask("cancel", job=name)
        until(lambda: not any(Path("disk/state/running").iterdir())
              and len(psutil.Process(self.process.pid).children()) == 1)

    def resume(self) -> None:
        for name in JOBS:
            ask("resume", job=name)

    def sample(self) -> Sample:
        core = psutil.Process(self.process.pid)
        both = [core, *core.children()]
        memory = [process.memory_info() for process in both]
        return Sample(sum(used.rss - used.shared for used in memory) / MIB,
                      sum(process.num_fds() for process in both), map_entries(core.pid))


def map_entries(pid: int) -> int:
    described = ""
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            described += file.read_text()
    maps = set(re.findall(rf"^map_type:\s+{HASH_MAP}$.*?^map_id:\s+(\d+)", described, re.M | re.S))
    if not maps:
        sys.exit("the daemon has no BPF maps")
    return sum(len(json.loads(output(["bpftool", "-j", "map", "dump", "id", id]))) for id in maps)


def run_named() -> None:
    """Its mark is its command's last word."""
    subprocess.run(["agent", "run", "--name", "named", "-o", "/dev/null", "--",
                    "sh", "-c", "echo $0 >>marks", uuid.uuid4().hex], check=True)


def fill_disk(meanwhile: Callable[[], None]) -> None:
    with open("disk/filler", "wb", buffering=0) as filler:
        for size in (MIB, 4096):
            with contextlib.suppress(OSError):
                while filler.write(bytes(size)):
                    pass
    time.sleep(1.5)
    run_named()
    meanwhile()
    time.sleep(1.5)
    os.unlink("disk/filler")


@contextlib.contextmanager
def hooks_held() -> Iterator[None]:
    """With no tree live the daemon would detach its hooks, and hide what they leave behind."""
    with subprocess.Popen(["agent", "run", "-o", "/dev/null", "cat"], stdin=subprocess.PIPE):
        yield


def soak(subject: Subject, seconds: float, samples: list[Sample]) -> Iterator[list[str]]:
    began = time.monotonic()
    done: collections.Counter[str] = collections.Counter()
    events: dict[str, Callable[[], None]] = {
        "reload": subject.reload, "scrape": subject.scrape, "named": run_named,
        "fill": lambda: fill_disk(subject.scrape)}
    kills = {"kill": subject.kill, "fill and kill": lambda: fill_disk(subject.kill)}
    with contextlib.ExitStack() as held:
        for number in range(1, ROUNDS + 1):
            if number == ROUNDS_WITH_KILLS + 1:
                held.enter_context(hooks_held())
            subject.resume()
            allowed = events | kills if number <= ROUNDS_WITH_KILLS else events
            while time.monotonic() - began < seconds * number / ROUNDS:
                name = min(allowed, key=lambda event: done[event] + 2 * random.random())
                allowed[name]()
                done[name] += 1
                time.sleep(random.uniform(0, 1))
            subject.rest()
            samples.append(sample := subject.sample())
            yield [f"{(time.monotonic() - began) / 60:.1f}", f"{len(marks()):,}",
                   str(done["kill"] + done["fill and kill"]),
                   str(done["fill"] + done["fill and kill"]), f"{sample.memory_mib:.1f} MiB",
                   str(sample.descriptors), str(sample.map_entries)]


def marks() -> list[str]:
    return Path("marks").read_text().split()


def leaks(samples: list[Sample]) -> Iterator[str]:
    """A leak never recedes, so the lowest of the last samples is held against the first ones."""
    first, last = samples[ROUNDS_WITH_KILLS:][:2], samples[-2:]
    for figure, slack in (("memory_mib", MOST_GROWTH_MIB), ("descriptors", 0), ("map_entries", 0)):
        before = max(getattr(sample, figure) for sample in first)
        after = min(getattr(sample, figure) for sample in last)
        if after > before + slack:
            yield f"{figure} grew from {before} to {after}"


def losses() -> Iterator[str]:
    with contextlib.closing(sqlite3.connect("disk/state/ledger.db")) as ledger:
        rows = ledger.execute("SELECT name, summary FROM runs JOIN jobs ON id = job").fetchall()
    started = collections.Counter(marks())
    filed: collections.Counter[str] = collections.Counter()
    slots: collections.Counter[tuple[str, str]] = collections.Counter()
    for name, summary in rows:
        run = json.loads(summary)
        if run["outcome"] == "interrupted":
            yield f"{name} has an interrupted run: {summary}"
        elif run["outcome"] != "skipped":
            mark = run["command"][-1] if name == "named" else run["run_id"]
            filed[mark] += 1
            if run["scheduled_at"]:
                slots[name, run["scheduled_at"]] += 1
            if mark not in started and run["outcome"] != "cancelled":
                yield f"{name} has a run that left no mark: {summary}"
    yield from (f"run {mark} started {times} times, and was filed {filed[mark]} times"
                for mark, times in started.items() if (times, filed[mark]) != (1, 1))
    yield from (f"the slot {slot} ran {times} times" for slot, times in slots.items() if times > 1)


def main(minutes: float) -> None:
    os.environ.update(TIDEMARK_SOCKET="agent.sock", XDG_STATE_HOME=os.getcwd())
    samples: list[Sample] = []
    subject = Subject()
    try:
        print_table(["Minutes", "Runs", "Kills", "Full disks", "Anonymous memory", "Descriptors",
                     "Map entries"], soak(subject, minutes * 60, samples))
        subprocess.run(["agent", "check", "-q"], check=True)  # Hands over the named runs.
    finally:
        subject.stop()
    if faults := [*leaks(samples), *losses()]:
        sys.exit("\n".join(faults))
    print(f"\nAll {len(marks()):,} runs are in the ledger once, and nothing grew.")


@contextlib.contextmanager
def small_disk(mib: int) -> Iterator[None]:
    os.mkdir("disk")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={mib}m,mode=755", "none", "disk"],
                   check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", "disk"], check=True)


if __name__ == "__main__":
    if "SOAK_HAS_OWN_MOUNTS" not in os.environ:
        os.execvp("env", ["env", "SOAK_HAS_OWN_MOUNTS=1", "unshare", "-m", *sys.orig_argv])
    MINUTES = float(sys.argv[1]) if len(sys.argv) > 1 else 20
    with in_scratch(), small_disk(16 + int(6 * MINUTES)):
        main(MINUTES)
