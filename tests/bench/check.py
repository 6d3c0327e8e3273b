"""How long a check of 10,000 jobs takes: from the question to its answer, with the commit."""
import json
import statistics
import time

from common import print_table
from running import ask, daemon, in_scratch

JOBS = 10_000


def check_ms() -> float:
    began = time.perf_counter()
    ask("check")
    return (time.perf_counter() - began) * 1000


def watching(schedule: str, grace: str) -> str:
    """The keys that follow `jobs`. Past the first, the daemon makes no check of its own."""
    entries = [{"name": f"job-{n}", "schedule": schedule, "grace": grace} for n in range(JOBS)]
    return f"[]\ncheckEvery: 1d\nwatch: {json.dumps(entries)}"


def all_well() -> float:
    with in_scratch(), daemon(watching("*/5 * * * *", "10m")):
        return statistics.median(check_ms() for _ in range(100))


def all_missed() -> tuple[float, float]:
    with in_scratch(), daemon(watching("every 5s", "0s")):
        time.sleep(6)
        if ask("alerts")["open"]:
            raise RuntimeError("the daemon checked first")
        opening = check_ms()
        if len(ask("alerts")["open"]) != JOBS:
            raise RuntimeError("not every job was missed")
        return opening, statistics.median(check_ms() for _ in range(100))


def main() -> None:
    well = all_well()
    opening, still_open = all_missed()
    print_table([f"A check of {JOBS:,} jobs", "Time"], [
        ["All are well", f"{well:.1f} ms"],
        ["All are missed at once, and each alert is stored", f"{opening:.1f} ms"],
        ["All are still missed", f"{still_open:.1f} ms"]])


if __name__ == "__main__":
    main()
