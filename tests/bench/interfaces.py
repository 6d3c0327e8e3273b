"""Every subcommand, HTTP route and MCP tool, and the HTML reports, on each of shapes.py's daemons.

An argument, or $ONLY, is a regular expression for the cases to time, such as 'wide GET /jobs$'.
Routes and tools are those that the daemon lists, so a new one is timed too. `agent pool read`,
`report` and `sample` need a batch system, and are left to pools.py.
"""
import contextlib
import http.client
import itertools
import json
import multiprocessing
import os
import pty
import re
import socket
import sqlite3
import statistics
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from common import print_table
from running import ask, daemon, in_scratch
from shapes import LEDGER, SHAPES, TOKEN, Shape, host_report, prepare

ONLY = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("ONLY", "")
SUBCOMMANDS = [
    "jobs", "jobs --json", "runs subject", "runs subject -n 1000", "logs subject", "alerts",
    "alerts job0", "dags", "dags graph", "grants", "ui", "pool list", "pool queues", "pool fleet",
    "check", "silence spare --for 1h", "unsilence spare", "accept spare",
    "pause spare", "resume spare",
    "start spare", "cancel spare", "config check config.yaml", "dag graph dag.json",
    "dag plan dag.json --state-folder dags", "cron next @daily", "doctor", "time true"]
RUN_DAG = "dag run dag.json --no-plan --state-folder dags -q"
UNIQUE = itertools.count()


@dataclass
class Case:
    label: str
    action: Callable[[], object]
    floor: Callable[[], object] | None = None  # The same without the work that is timed.


def seconds(action: Callable[[], object]) -> float:
    """The median of up to nine tries, or of as many as fit in 0.2 s."""
    times: list[float] = []
    while len(times) < 9 and sum(times) < 0.2:
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def request(port: int, method: str, path: str, body: Any = None) -> bytes:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, None if body is None else json.dumps(body).encode(),
                           {"Authorization": f"Bearer {TOKEN}"})
        response = connection.getresponse()
        answer = response.read()
    if response.status >= 300 or b'"isError":true' in answer[-30:]:
        raise RuntimeError(f"{method} {path}: {answer[:300]!r}")
    return answer


def serve_bytes(listener: socket.socket) -> None:
    """Answers GET /N with N bytes."""
    filler = memoryview(b"x" * 2**27)
    while True:
        with listener.accept()[0] as client:
            size = int(client.recv(4096).split()[1][1:])
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size)
            client.sendall(filler[:size])


@contextlib.contextmanager
def bare_server() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=serve_bytes, args=[listener])
        server.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.terminate()


def over_http(label: str, send: Callable[[], bytes], bare_port: int | None) -> Case:
    """The floor of a read is as many bytes from the bare server."""
    if bare_port is None:
        return Case(label, send)
    sizes: list[int] = []
    fetch_bare = partial(request, bare_port, "GET")
    return Case(label, lambda: sizes.append(len(send())),
                lambda: fetch_bare(f"/{sizes[-1]}"))


def route_caller(port: int, method: str, route: str, shape: Shape) -> Callable[[], bytes]:
    """What changes a job or a DAG goes to a spare one, so that the others keep their shape."""
    names = ("subject", "graph") if method == "GET" else ("spare", "spare-graph")
    declared = [{"name": f"job{n}"} for n in range(min(shape.jobs, 2000))]
    bodies = {"sync": {"integration": "any", "jobs": declared}, "open": {}, "take-back": {},
              "close": {"outcome": "success"}, "{key}": host_report("queue0")}
    verb = route.rsplit("/", 1)[1]
    last_run = ask("job", job="subject")["last_run"]["run_id"]

    def call() -> bytes:
        if verb == "forget":
            ask("post_host_report", key="spare", body={})
        path = route.format(
            name=names[route.startswith("/dags")], app="app", run_key="latest", key="host0",
            run_id=last_run if method == "GET" else next(UNIQUE), report="spare", pool="host0",
            queue="queue0", oldest=f"old{shape.runs - 1}")
        return request(port, method, path + ("?for=1h" if verb == "silence" else ""),
                       bodies.get(verb) if method == "POST" else None)
    return call


def routes(port: int, shape: Shape, method: str, bare_port: int | None = None) -> Iterator[Case]:
    paths = json.loads(request(port, "GET", "/openapi.json"))["paths"]
    listed = [path for path in paths if method.lower() in paths[path] and path != "/mcp"]
    if method == "GET":
        listed += ["/", "/jobs/{name}/runs?limit=1000", "/jobs/{name}/runs/{oldest}",
                   "/alerts?job=spare", "/alerts?limit=1000"]
    for route in listed:
        yield over_http(f"{method} {route}", route_caller(port, method, route, shape), bare_port)


def tools(port: int, reading: bool, bare_port: int | None = None) -> Iterator[Case]:
    def call(method: str, **params: Any) -> bytes:
        return request(port, "POST", "/mcp",
                       {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    names = ("subject", "graph") if reading else ("spare", "spare-graph")
    if reading:
        yield over_http("MCP tools/list", partial(call, "tools/list"), bare_port)
    for tool in json.loads(call("tools/list"))["result"]["tools"]:
        if tool["annotations"]["readOnlyHint"] != reading:
            continue
        usual = {"name": names[tool["name"].startswith("dag")], "for": "1h"}
        takes = tool["inputSchema"].get("properties", {})
        arguments = {key: value for key, value in usual.items() if key in takes}
        yield over_http(f"MCP {tool['name']}",
                        partial(call, "tools/call", name=tool["name"], arguments=arguments),
                        bare_port)


def agent(words: str, *more: str) -> None:
    done = subprocess.run(["agent", *words.split(), *more], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"agent {words}: {done.stderr[-300:]!r}")


def top(*steps: tuple[bytes, bytes]) -> None:
    """Each step types its keys, and waits for its text on the screen."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 160))
    with subprocess.Popen(["agent", "top"], stdin=theirs, stdout=theirs,
                          env={**os.environ, "TERM": "xterm"}) as program:
        os.close(theirs)
        for keys, awaited in steps:
            os.write(ours, keys)
            screen = b""
            while awaited not in screen:
                screen += os.read(ours, 65536)
        program.kill()
    os.close(ours)


def name_and_forget() -> None:
    agent("run --name passing true")
    agent("forget passing")


def subcommands(shape: Shape) -> Iterator[Case]:
    for words in SUBCOMMANDS:
        yield Case(f"agent {words.split(' --state')[0]}",
                   partial(agent, words.replace("job0", shape.job_name(0))))
    yield Case("agent run --name, then forget", name_and_forget)
    yield Case("agent attach", partial(agent, f"attach {os.getpid()} --for 1ms"))


def screens() -> Iterator[Case]:
    listed = (b"", b"SCHEDULE")
    yield Case("agent top, to its list", partial(top, listed))
    yield Case("agent top, to a job's workers", partial(top, listed, (b"/subject\rw", b"python3")))


def reports(shape: Shape) -> Iterator[Case]:
    """Beside the same run with its JSON alone."""
    plain = partial(agent, "run --keep 5000 --json -o out --", *shape.crowd())
    for option in ("--html page", "--trace page", "--tree"):
        yield Case(f"agent run {option.split()[0]}",
                   partial(agent, f"run --keep 5000 {option} -o out --", *shape.crowd()), plain)
    yield Case("agent dag run --html", partial(agent, f"{RUN_DAG} --json -o out --html page"),
               partial(agent, f"{RUN_DAG} --json -o out"))


def longest_stall(port: int) -> float:
    """The slowest answer of the scheduling loop while it is scraped and listed."""
    urls = [f"127.0.0.1:{port}/{path}" for path in ("metrics", "jobs", "alerts")]
    longest = 0.0
    with subprocess.Popen(["curl", "-qsf", "--noproxy", "*", "--oauth2-bearer", TOKEN, *urls],
                          stdout=subprocess.DEVNULL) as load:
        while load.poll() is None:
            began = time.perf_counter()
            ask("health")
            longest = max(longest, time.perf_counter() - began)
            time.sleep(0.001)
    assert load.returncode == 0
    return longest


def select_runs() -> None:
    with contextlib.closing(sqlite3.connect(LEDGER)) as ledger:
        ledger.execute("SELECT summary FROM runs JOIN jobs ON id = job WHERE name = 'subject' "
                       "AND (owner, origin) = (?, 'config') ORDER BY number DESC LIMIT 1000",
                       [os.geteuid()]).fetchall()


def cell(took: float, floor: float | None = None) -> str:
    return f"{1000 * took:.1f}" + (f" ({took / floor:.1f}x)" if floor else "")


def measure(shape: Shape, bare_port: int) -> dict[str, str]:
    def wanted(label: str) -> bool:
        return re.search(ONLY, f"{shape.name} {label}") is not None

    prepare(shape)
    cells = {"SQLite alone, for 1,000 runs": cell(seconds(select_runs))}
    began = time.perf_counter()
    with daemon(**shape.settings()) as (_, port):
        cells["agent daemon, to its first answer"] = cell(time.perf_counter() - began)
        cells["The scheduling loop's longest stall"] = cell(longest_stall(port))
        for case in itertools.chain(
                routes(port, shape, "GET", bare_port), tools(port, True, bare_port), screens(),
                subcommands(shape), routes(port, shape, "POST"), tools(port, False),
                reports(shape)):
            if wanted(case.label):
                cells[case.label] = cell(seconds(case.action), case.floor and seconds(case.floor))
    return {label: text for label, text in cells.items() if wanted(label)}


def main() -> None:
    named = [shape for shape in SHAPES if shape.name in ONLY]
    columns = {}
    with bare_server() as bare_port:
        for shape in named or SHAPES:
            with in_scratch():
                columns[shape.name] = measure(shape, bare_port)
    labels = dict.fromkeys(label for cells in columns.values() for label in cells)
    print_table(["Milliseconds (times the floor)", *columns],
                ([label, *(cells.get(label, "") for cells in columns.values())]
                 for label in labels))


if __name__ == "__main__":
    main()
