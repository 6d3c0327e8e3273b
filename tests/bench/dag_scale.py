"""Time and memory for each task as a DAG grows to 100,000 tasks, as a chain and as a fan."""
import shutil

from common import MIB, print_table
from dags import RUN_DAG, Graph, seconds_and_rss, write_dag
from running import in_scratch


def chain(size: int) -> Graph:
    return {f"t{i}": [f"t{i - 1}"] if i else [] for i in range(size)}


def fan(size: int) -> Graph:
    middle = {f"t{i}": ["first"] for i in range(size - 2)}
    return {"first": [], **middle, "last": list(middle)}


def row(name: str, graph: Graph) -> list[str]:
    nothing = f"{shutil.which('workload')} in-sequence 0"  # It is static, so it starts quickly.
    with in_scratch():
        write_dag(graph, dict.fromkeys(graph, nothing), {"cpu_slots": 2})
        seconds, rss = seconds_and_rss(RUN_DAG)
    return [name, f"{len(graph):,}", f"{seconds:.1f} s", f"{1e6 * seconds / len(graph):.0f} µs",
            f"{rss / MIB:.0f} MiB", f"{rss / 1024 / len(graph):.1f} KiB"]


print_table(["Shape", "Tasks", "Time", "A task", "Memory", "A task"],
            (row(shape.__name__, shape(size)) for shape in (chain, fan)
             for size in (10_000, 100_000)))
