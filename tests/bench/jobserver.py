"""A build under a memory budget: at -j1, at a fixed -j, and under the jobserver."""
import json
import os
import subprocess
from pathlib import Path

from common import CHECKOUT, MIB, output, print_table
from running import in_scratch

SLOTS = 8
SOURCE = "#include <map>\n#include <string>\nint f() { return std::map<std::string, int>()[{}]; }\n"
COMPILE = "g++ -O1 -c unit.cpp -o /dev/null"

MIXED = ["workload build-job 2"] * 8 + ["workload build-job 80"] * 6

# A name, the budget in MiB, the jobs in the order in which they start, and further options.
BUILDS = [
    ("12 jobs that grow to 60 MiB", 300, ["workload build-job 60"] * 12, ""),
    ("12 C++ compiles", 150, [COMPILE] * 12, ""),
    ("8 of 2 MiB, then 6 of 80", 300, MIXED, ""),
    ("The same, with `--job-memory 90M`", 300, MIXED, "--job-memory 90M"),
]


def write_build(jobs: list[str]) -> None:
    names = [f"job{index:02}" for index in range(len(jobs))]
    Path("unit.cpp").write_text(SOURCE)
    Path("Makefile").write_text(f"all: {' '.join(names)}\n" + "".join(
        f"{name}: ; @{job}\n" for name, job in zip(names, jobs)))
    Path("build.ninja").write_text("rule run\n  command = $job\n" + "".join(
        f"build {name}: run\n  job = {job}\n" for name, job in zip(names, jobs)))


def cell(options: list[str], command: list[str]) -> str:
    subprocess.run(["agent", "run", "--json", "-o", "record.json", *options, "--", *command],
                   check=True, stdout=subprocess.DEVNULL)
    record = json.loads(Path("record.json").read_text())
    return f"{record['duration']:.2f} s, {record['resources']['max_memory_bytes'] / MIB:.0f} MiB"


def row(name: str, budget: int, jobs: list[str], options: str, ninja: str) -> list[str]:
    write_build(jobs)
    served = ["--jobserver", "--memory-budget", f"{budget}M", "--jobs", str(SLOTS),
              *options.split()]
    return [name, f"{budget} MiB", cell([], ["make", "-j1"]), cell([], ["make", f"-j{SLOTS}"]),
            cell(served, ["make"]), cell(served, [ninja])]


def main() -> None:
    os.environ.pop("MAKEFLAGS", None)
    fetch = str(CHECKOUT / "tests/jobserver/fetch-tool")
    ninja = output([fetch, str(CHECKOUT / "build"), "ninja", "1.13"]).strip()
    with in_scratch():
        print_table(["Build", "Budget", "make -j1", f"make -j{SLOTS}", "Jobserver, make",
                     "Jobserver, ninja"], (row(*build, ninja) for build in BUILDS))


if __name__ == "__main__":
    main()
