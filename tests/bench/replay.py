"""Recorded workflows as real processes, under a tight pool and with nothing declared.

$WORKFLOWS is a folder of workflow instances in WfCommons' format 1.5.
Each task holds its recorded memory for its recorded time, both scaled down. A peak is that of the
whole run under `agent run`, the runner's own memory included.
"""
import bisect
import functools
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from common import MIB, print_table
from dags import RUN_DAG, seconds_and_rss, write_dag, write_makefile
from running import in_scratch

LARGEST_TASK_MIB = 64
POOL_MIB = 160
SLOTS = 16
SECONDS_IN_ALL = 3


def write_files(workflow: Path) -> int:
    recorded = json.loads(workflow.read_text())["workflow"]
    graph = {task["id"]: task["parents"] for task in recorded["specification"]["tasks"]}
    runs = recorded["execution"]["tasks"]
    to_mib = LARGEST_TASK_MIB / max(run.get("memoryInBytes", 0) for run in runs)
    to_ms = 1000 * SECONDS_IN_ALL / sum(run["runtimeInSeconds"] for run in runs)
    commands = {run["id"]: f"env HOLD_MS={run['runtimeInSeconds'] * to_ms:.0f} "
                f"workload hold {max(1, run.get('memoryInBytes', 0) * to_mib):.0f}" for run in runs}
    write_dag(graph, commands, {"cpu_slots": SLOTS, "memory_mb": POOL_MIB})
    write_makefile(graph, commands)
    return len(graph)


def makespan_and_peak(command: Sequence[str]) -> tuple[float, float]:
    seconds_and_rss(["agent", "run", "--source", "ebpf", "--json", "-o", "all.json", *command])
    record = json.loads(Path("all.json").read_text())
    return record["duration"], record["resources"]["max_memory_bytes"] / MIB


def row(workflow: Path) -> list[str]:
    @functools.cache
    def make(jobs: int) -> tuple[float, float]:
        return makespan_and_peak(["make", "-s", f"-j{jobs}"])

    with in_scratch():
        tasks = write_files(workflow)
        first, second = makespan_and_peak(RUN_DAG), makespan_and_peak(RUN_DAG)
        sure = POOL_MIB // LARGEST_TASK_MIB
        safe = sure + bisect.bisect(range(sure + 1, SLOTS + 1), False,
                                    key=lambda jobs: make(jobs)[1] > POOL_MIB)
        runs = [first, second, make(safe)]
    return [workflow.stem, str(tasks), *(f"{time:.2f} s, {peak:.0f} MiB" for time, peak in runs),
            str(safe)]


if "WORKFLOWS" not in os.environ:
    sys.exit(__doc__)
print_table([f"Workflow, in {POOL_MIB} MiB", "Tasks", "First run", "Second run",
             "make at its largest safe -j", "-j"],
            map(row, sorted(Path(os.environ["WORKFLOWS"]).resolve().glob("*.json"))))
