"""Tasks that do nothing, two at a time, beside make, ninja ($NINJA) and Snakemake."""
import json
import os
import random
import statistics
from collections.abc import Sequence
from pathlib import Path

from common import output, print_table
from dags import RUN_DAG, Graph, seconds_and_rss, write_dag, write_makefile
from running import in_scratch

NINJA = os.environ.get("NINJA", "ninja")
WIDTH = 100


def layered(size: int) -> Graph:
    pick = random.Random(0).randrange
    return {f"t{i}": sorted({f"t{pick(max(0, i - 2 * WIDTH), i - WIDTH + 1)}"
                             for _ in range(3 if i >= WIDTH else 0)}) for i in range(size)}


def write_files(graph: Graph) -> None:
    commands = dict.fromkeys(graph, "/bin/true")
    write_dag(graph, commands, {"cpu_slots": 2})
    write_makefile(graph, commands)
    Path("build.ninja").write_text("rule r\n  command = /bin/true\n" + "".join(
        f"build {task}: r {' '.join(parents)}\n" for task, parents in graph.items()))
    Path("Snakefile").write_text(
        f"GRAPH = {graph!r}\nrule all:\n  input: list(GRAPH)\n"
        "rule task:\n  input: lambda name: GRAPH[name.id]\n"
        "  output: touch('{id,t[0-9]+}')\n  shell: '/bin/true'\n")


def row(name: str, peer: Sequence[str], size: int, pairs: int) -> list[str]:
    with in_scratch():
        write_files(layered(size))
        times = [(seconds_and_rss(RUN_DAG)[0], seconds_and_rss(peer)[0]) for _ in range(pairs)]
        tasks = json.loads(Path("run.json").read_text())["tasks"].values()
    return [name, f"{size:,}", f"{sum(task['resources']['exact'] for task in tasks):,}",
            *(f"{statistics.median(column):.2f} s" for column in zip(*times)),
            f"{statistics.median(ours / theirs for ours, theirs in times):.3f}x"]


def version(program: str) -> str:
    return output([program, "--version"]).splitlines()[0]


print_table(["Peer", "Tasks", "Exact", "`agent dag run`", "The peer", "Ratio"],
            [row(version("make"), ["make", "-s", "-j2"], 4000, 5),
             row(f"ninja {version(NINJA)}", [NINJA, "-j2"], 4000, 3),
             row(f"Snakemake {version('snakemake')}", ["snakemake", "-q", "-c2"], 400, 1)])
