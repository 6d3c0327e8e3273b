"""Starting a daemon for a benchmark, and talking to it."""
import contextlib
import http.client
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil


@contextlib.contextmanager
def in_scratch() -> Iterator[str]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, contextlib.chdir(folder):
        yield folder


@contextlib.contextmanager
def started(command: list[str]) -> Iterator[int]:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if holds():
                return
        time.sleep(0.005)
    raise TimeoutError


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def fetch(port: int, path: str) -> str:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


def ask(verb: str, **arguments: Any) -> Any:
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        connection.connect("agent.sock")
        connection.sendall(json.dumps({"ask": verb, **arguments}).encode() + b"\n")
        return json.loads(replies.read(json.loads(replies.readline())["bytes"]))


@contextlib.contextmanager
def daemon(jobs: str, state: str = "", web: str = "") -> Iterator[tuple[int, int]]:
    """In the working folder, with more keys of `state` and `web`. Gives its pid and HTTP port."""
    port = free_port()
    os.environ["TIDEMARK_SOCKET"] = "agent.sock"
    Path("config.yaml").write_text(
        f"socket: agent.sock\nstate: {{path: state, {state}}}\n"
        f"web: {{listen: ['127.0.0.1:{port}'], {web}}}\n"
        f"defaults: {{environment: {{PATH: '{os.environ['PATH']}'}}}}\njobs: {jobs}\n")
    with started(["agent", "daemon", "-c", "config.yaml"]) as pid:
        until(lambda: fetch(port, "/healthz"))
        yield pid, port


def proportional_mib(pid: int) -> float:
    """Of a process and its children, with shared pages divided among their users."""
    root = psutil.Process(pid)
    return float(sum(p.memory_full_info().pss for p in [root, *root.children()])) / 2**20
