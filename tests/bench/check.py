"""How long a check of 10,000 jobs takes: from the question to its answer, with the commit.

And the same for what a bridge sends."""
import json
import statistics
import time
from typing import Any

from common import print_table
from running import ask, daemon, in_scratch

JOBS = 10_000


def answer_ms(verb: str, **arguments: Any) -> float:
    began = time.perf_counter()
    if "error" in (answer := ask(verb, **arguments)):
        raise RuntimeError(answer["error"])
    return (time.perf_counter() - began) * 1000


def watching(schedule: str, grace: str) -> str:
    """The keys that follow `jobs`. Past the first, the daemon makes no check of its own."""
    entries = [{"name": f"job-{n}", "schedule": schedule, "grace": grace} for n in range(JOBS)]
    return f"[]\ncheckEvery: 1d\nwatch: {json.dumps(entries)}"


def all_well() -> float:
    with in_scratch(), daemon(watching("*/5 * * * *", "10m")):
        return statistics.median(answer_ms("check") for _ in range(100))


def all_missed() -> tuple[float, float]:
    with in_scratch(), daemon(watching("every 5s", "0s")):
        time.sleep(6)
        if ask("alerts")["open"]:
            raise RuntimeError("the daemon checked first")
        opening = answer_ms("check")
        if len(ask("alerts")["open"]) != JOBS:
            raise RuntimeError("not every job was missed")
        return opening, statistics.median(answer_ms("check") for _ in range(100))


def bridged() -> list[float]:
    """A first sync, the same again, and the close of a run."""
    times = [f"2026-01-0{day}T02:00:00Z" for day in range(1, 6)]
    schedules = [{"expression": "0 2 * * *", "timezone": "UTC", "next": times}]
    body = {"integration": "any", "as_of": times[0],
            "jobs": [{"name": f"job-{n}", "schedules": schedules} for n in range(2000)]}
    with in_scratch(), daemon("[]"):
        syncs = [answer_ms("bridge_sync", app="app", body=body) for _ in range(10)]
        closes = [answer_ms("bridge_close", app="app", job=f"job-{n}", run="a",
                            body={"outcome": "success"}) for n in range(100)]
        return [syncs[0], statistics.median(syncs[1:]), statistics.median(closes)]


def main() -> None:
    well = all_well()
    opening, still_open = all_missed()
    print_table([f"A check of {JOBS:,} jobs", "Time"], [
        ["All are well", f"{well:.1f} ms"],
        ["All are missed at once, and each alert is stored", f"{opening:.1f} ms"],
        ["All are still missed", f"{still_open:.1f} ms"]])
    cases = ["A first sync of 2,000 jobs", "The same again", "The close of a run, stored"]
    print_table(["A bridge", "Time"],
                [[case, f"{took:.1f} ms"] for case, took in zip(cases, bridged())])


if __name__ == "__main__":
    main()
