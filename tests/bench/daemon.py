"""The daemon's footprint and speed, beside cron and process-exporter where they do the same."""
import contextlib
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from common import print_table, ratio, wall_time
from running import ask, daemon, fetch, free_port, in_scratch, proportional_mib, started, until

STAMP = "date +%s.%N >>{}/starts"
CPU_COUNTER = r"^(?:tidemark_job|namedprocess_namegroup)_cpu_seconds_total\S* (\S+)"


def jobs(count: int, settings: str) -> str:
    return "".join(f"\n  - {{name: job{i}, {settings}}}" for i in range(count))


def stamps() -> list[float]:
    """By the jobs' own clocks, so that both schedulers are judged alike."""
    return [float(at) for at in Path("starts").read_text().split()]


def percentiles(starts: list[float], period: int) -> str:
    late = sorted(1000 * (at % period) for at in starts)
    return f"{statistics.median(late):.0f} ms, {late[len(late) * 99 // 100]:.0f} ms"


def scrape_time(port: int) -> str:
    def once() -> float:
        began = time.perf_counter()
        fetch(port, "/metrics")
        return time.perf_counter() - began
    return f"{1000 * statistics.median(once() for _ in range(9)):.1f} ms"


def cpu_found(port: int, truth: float) -> str:
    found = sum(map(float, re.findall(CPU_COUNTER, fetch(port, "/metrics"), re.M)))
    return f"{100 * found / truth:.1f}%"


def tidemark() -> dict[str, str]:
    figures = {}
    with in_scratch(), daemon("[{name: job, command: workload brief-children}]") as (pid, port):
        figures["idle"] = f"{proportional_mib(pid):.1f} MiB"
        ours = ["agent", "run", "--json", "-o", "ours", "true"]
        theirs = ["/usr/bin/time", "-o", "theirs", "true"]
        figures["start"] = f"{ratio(lambda: wall_time(ours), lambda: wall_time(theirs), 301):.2f}x"
        ask("start", job="job")
        until(lambda: ask("runs", job="job")["runs"])
        figures["cpu"] = cpu_found(port, float(ask("logs", job="job")["stdout"]))
        figures["scrape"] = scrape_time(port)
    with in_scratch() as folder:
        with daemon(jobs(100, f"command: '{STAMP.format(folder)}', schedule: '* * * * * *'")):
            time.sleep(10.5 - time.time() % 1)
        figures["late"] = percentiles(stamps(), 1)
    with in_scratch(), daemon(jobs(100, "command: 'true', schedule: '* * * * * *'")):
        time.sleep(10.5 - time.time() % 1)
        runs = [run for i in range(100) for run in ask("runs", job=f"job{i}")["runs"]]
        figures["recorded"] = percentiles(
            [datetime.fromisoformat(run["started_at"]).timestamp() for run in runs], 1)
    with in_scratch():
        began = time.perf_counter()
        with daemon(jobs(10_000, "command: ['true'], schedule: '7 3 1 1 *'")) as (pid, port):
            figures["load"] = f"{time.perf_counter() - began:.2f} s"
            figures["fresh"] = scrape_time(port)
            for i in range(10_000):
                ask("start", job=f"job{i}")
            until(lambda: not any(Path("state/running").iterdir()))
            figures["used"] = scrape_time(port)
    return figures


@contextlib.contextmanager
def private_cron(crontab: str) -> Iterator[int]:
    """Debian's cron, with no crontab but this one."""
    Path("cron.d").mkdir()
    Path("cron.d/bench").write_text(crontab.replace("%", r"\%"))
    script = ("mount --bind cron.d /etc/cron.d; mount --bind /dev/null /etc/crontab;"
              "mount -t tmpfs none /var/spool/cron; mount -t tmpfs none /run; exec cron -f")
    with started(["unshare", "-m", "sh", "-ec", script]) as pid:
        yield pid


def cron() -> dict[str, str]:
    lines = f"* * * * * root {STAMP}\n" * 100
    with in_scratch() as folder, private_cron(lines.replace("{}", folder)) as pid:
        until(lambda: len(stamps()) >= 100)
        time.sleep(1)
        return {"late": percentiles(stamps(), 60), "idle": f"{proportional_mib(pid):.1f} MiB"}


def exporter() -> dict[str, str]:
    port = free_port()
    with started(["prometheus-process-exporter", "-procnames", "workload",
                  "-web.listen-address", f"127.0.0.1:{port}"]) as pid:
        until(lambda: fetch(port, "/metrics"))
        with subprocess.Popen(["workload", "brief-children"], stdout=subprocess.PIPE) as job:
            while job.poll() is None:  # Far more often than any Prometheus would.
                fetch(port, "/metrics")
                time.sleep(0.1)
            truth = float(job.communicate()[0])
        return {"cpu": cpu_found(port, truth), "scrape": scrape_time(port),
                "idle": f"{proportional_mib(pid):.1f} MiB"}


ROWS = {"idle": "Idle memory (PSS)",
        "start": "`agent run -- true`, against GNU time",
        "recorded": "100 jobs due at once: delay to the spawn, median and p99",
        "late": "The same, until each job's shell has run `date`",
        "cpu": "CPU found for 300 children of 2 ms",
        "scrape": "Scrape, one job",
        "load": "10,000 jobs: from start to first answer",
        "fresh": "10,000 jobs: scrape, before any run",
        "used": "10,000 jobs: scrape, all having run"}
COLUMNS = {"Tidemark": tidemark(), "cron": cron(), "process-exporter": exporter()}
print_table(["Daemon", *COLUMNS], ([about, *(column.get(key, "") for column in COLUMNS.values())]
                                   for key, about in ROWS.items()))
