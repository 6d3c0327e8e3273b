"""What the DAG benchmarks share."""
import json
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

Graph = Mapping[str, Sequence[str]]  # Each task's parents.
RUN_DAG = ["agent", "dag", "run", "dag.yaml", "--state-folder", "state", "--json", "-o", "run.json"]


def write_dag(graph: Graph, commands: Mapping[str, str], pool: Mapping[str, int]) -> None:
    Path("dag.yaml").write_text(f"pool: {json.dumps(pool)}\ntasks:\n" + "".join(
        f"  - id: {task}\n    command: {commands[task]}\n    dependsOn: [{', '.join(parents)}]\n"
        for task, parents in graph.items()))


def write_makefile(graph: Graph, commands: Mapping[str, str]) -> None:
    Path("Makefile").write_text(f"all: {' '.join(graph)}\n.PHONY: {' '.join(graph)}\n" + "".join(
        f"{task}: {' '.join(parents)}\n\t@{commands[task]}\n" for task, parents in graph.items()))


def seconds_and_rss(command: Sequence[str]) -> tuple[float, int]:
    """With its output discarded. The RSS is that of its largest process."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command[0]} failed"
    return time.perf_counter() - began, usage.ru_maxrss * 1024
