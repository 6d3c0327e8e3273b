"""What each tool reports for trees whose answers are known."""
import contextlib
import json
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import CHECKOUT, MIB, output, print_table

PEAKS = [("hold 72", "One brief spike", 72),
         ("side-by-side", "Six processes of 20 MiB at once", 120),
         ("forked-workers", "80 MiB, and five forks that each copy 8", 120),
         ("shared-segment", "Three processes on one segment", 48),
         ("mapped-file", "12 MiB, and a 64 MiB file written and mapped", 12)]
CPU = [("brief-children", "300 children of 2 ms"),
       ("orphans", "Three daemonised children"),
       ("unwaited-children", "Four children that nobody waits for")]


@dataclass
class Reading:
    memory: float
    cpu: float
    printed: str


def agent(source: str) -> Callable[[list[str]], Reading]:
    def measure(command: list[str]) -> Reading:
        printed = output(["agent", "run", "--source", source, "--json", "-o", "out", *command])
        used = json.loads(Path("out").read_text())["resources"]
        return Reading(used["max_memory_bytes"], used["cpu_total_seconds"], printed)
    return measure


def gnu_time(command: list[str]) -> Reading:
    printed = output(["/usr/bin/time", "-f", "%M %U %S", "-o", "out", *command])
    kib, user, system = map(float, Path("out").read_text().split())
    return Reading(kib * 1024, user + system, printed)


def sampler(command: list[str]) -> Reading:
    printed = output([sys.executable, str(CHECKOUT / "tests/bench/sampler.py"), "out", *command])
    return Reading(printed=printed, **json.loads(Path("out").read_text()))


def cgroup_peaks() -> list[int]:
    """In a guest, since the host may have no cgroup v2 to spare."""
    script = "\n".join(
        f"g=/sys/fs/cgroup/{i}; mkdir $g; sh -c \"echo 0 >$g/cgroup.procs; exec workload {name}\"\n"
        "echo peak=$(cat $g/memory.peak)" for i, (name, _, _) in enumerate(PEAKS))
    console = output([str(CHECKOUT / "tests/vm/run"), str(CHECKOUT / "build"), "6.12", script])
    return [int(peak) for peak in re.findall(r"peak=(\d+)", console)]


def share_found(reading: Reading) -> str:
    return f"{100 * reading.cpu / float(reading.printed):.1f}%"


TOOLS = {"eBPF": agent("ebpf"), "/proc": agent("proc"), "GNU time": gnu_time, "psutil": sampler}

with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, contextlib.chdir(folder):
    print_table(["Peak MiB", "Needs", *TOOLS, "cgroup"], (
        [about, str(needs),
         *(f"{tool(['workload', *name.split()]).memory / MIB:.1f}" for tool in TOOLS.values()),
         f"{cgroup / MIB:.1f}"] for (name, about, needs), cgroup in zip(PEAKS, cgroup_peaks())))
    print_table(["CPU found", *TOOLS], (
        [about, *(share_found(tool(["workload", name])) for tool in TOOLS.values())]
        for name, about in CPU))
