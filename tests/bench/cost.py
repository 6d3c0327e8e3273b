"""What measuring costs, as ratios to the same work unmeasured or to a peer."""
import re
import subprocess
import sys
import time

from common import CHECKOUT, output, print_table, ratio, wall_time

EBPF = ["agent", "run", "--source", "ebpf", "--json", "-o", "/dev/null", "--"]
TOOLS = {"eBPF": EBPF,
         "/proc": ["agent", "run", "--source", "proc", "--json", "-o", "/dev/null", "--"],
         "GNU time": ["/usr/bin/time", "-o", "/dev/null"],
         "psutil": [sys.executable, str(CHECKOUT / "tests/bench/sampler.py"), "/dev/null"]}
LOOPS = {"faults": "Page-fault loop", "forked-faults": "The same in a forked child",
         "switches": "Context-switch loop", "forks": "Fork and exit loop"}
COMPILE = ["g++", "-std=c++20", "-O2", "-c", "-o", "/dev/null", f"-I{CHECKOUT}/agent",
           f"-I{CHECKOUT}/include", f"{CHECKOUT}/agent/measure/tree/process_log.cpp"]


def loop(wrapper: list[str], name: str) -> float:
    return float(output([*wrapper, "taskset", "-c", "0", "workload", name]))


def bystander(wrapper: list[str]) -> float:
    holder = [*wrapper, "sh", "-c", "echo; cat"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as measured:
        assert measured.stdout
        measured.stdout.readline()
        return loop([], "faults")


def compile_time(wrapper: list[str]) -> float:
    """Timed inside the wrapper: the start has its own row."""
    timed = 'a=$(date +%s%N); "$@"; echo $(($(date +%s%N) - a))'
    return float(output([*wrapper, "sh", "-c", timed, "sh", *COMPILE]))


def start(wrapper: list[str]) -> float:
    time.sleep(0.1)  # Attaching just after a detach waits for an RCU grace period.
    return wall_time([*wrapper, "true"])


def resident_mib(wrapper: list[str]) -> float:
    status = output([*wrapper, "sh", "-c", "workload in-sequence 100000; cat /proc/$PPID/status"])
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def column(wrapper: list[str]) -> list[str]:
    pairs = 5
    perf = ["perf", "stat", "-o", "/dev/null"]
    ratios = [ratio(lambda: loop(wrapper, name), lambda: loop([], name), pairs) for name in LOOPS]
    ratios += [ratio(lambda: bystander(wrapper), lambda: loop([], "faults"), pairs),
               ratio(lambda: compile_time(wrapper), lambda: compile_time([]), pairs),
               ratio(lambda: start(wrapper), lambda: start(perf), pairs)]
    return [*(f"{figure:.3f}x" for figure in ratios),
            f"{resident_mib(wrapper):.1f} MiB"]


ROWS = [*LOOPS.values(), "Page-fault loop of a bystander", "A C++ compile",
        "Start, against `perf stat true`", "Resident, after 100,000 processes"]
print_table(["Cost", *TOOLS], zip(ROWS, *map(column, TOOLS.values())))
