"""What the benchmarks share. They expect the built programs on PATH."""
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
MIB = 2**20


def output(command: Sequence[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def wall_time(command: Sequence[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def ratio(ours: Callable[[], float], theirs: Callable[[], float], pairs: int) -> float:
    """The median over pairs run back to back, so that the machine's drift cancels."""
    return statistics.median(ours() / theirs() for _ in range(pairs))


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
