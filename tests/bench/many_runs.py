"""The daemon's memory and descriptors over 100,000 runs."""
from collections.abc import Iterator
from pathlib import Path

import psutil
from common import print_table
from running import ask, daemon, in_scratch, proportional_mib, until


def readings(pid: int) -> Iterator[list[str]]:
    for runs in range(1, 100_001):
        ask("start", job=f"job{runs % 10}")
        if runs % 50 == 0:
            until(lambda: not any(Path("state/running").iterdir()))
        if runs in (1_000, 10_000, 50_000, 100_000):
            until(lambda: len(psutil.Process(pid).children()) == 1)
            descriptors = psutil.Process(pid).num_fds()
            yield [f"{runs:,}", f"{proportional_mib(pid):.1f} MiB", str(descriptors)]


JOBS = "".join(f"\n  - {{name: job{i}, command: ['true']}}" for i in range(10))
with in_scratch(), daemon(JOBS) as (core, _):
    print_table(["Runs", "Memory (PSS)", "Descriptors"], readings(core))
