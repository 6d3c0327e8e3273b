"""Runs or validates a fenced block, as its kind asks. docs/building.md lists the kinds."""
import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from pages import CHECKOUT, Block, Fault, Page


def output_of(*command: str) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=120, check=False)
    if done.returncode != 0:
        raise Fault(f"{command[0]} exited with {done.returncode}:\n{done.stdout}")
    return done.stdout


def saved(text: str, name: str) -> str:
    Path(name).write_text(text)
    return name


def run_shell(text: str) -> str:
    return output_of("bash", "-eux", "-o", "pipefail", "-c", text)


def run_console(text: str) -> None:
    """Each command must print what follows it, in which … stands for anything."""
    for exchange in re.split(r"(?m)^\$ ", text)[1:]:
        command, _, shown = exchange.partition("\n")
        printed = output_of("bash", "-c", command)
        if not re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed, re.DOTALL):
            raise Fault(f"{command} prints:\n{printed}")


def check_config(text: str, name: str = "example.yaml") -> None:
    printed = output_of("agent", "config", "check", saved(text, name))
    if not printed.startswith(f"{name} is valid"):
        raise Fault(printed)


def check_yaml(text: str) -> None:
    if re.search(r"(?m)^tasks:", text):
        output_of("agent", "dag", "plan", saved(text, "example.yaml"))
    else:
        check_config(text)


def check_template(text: str) -> None:
    webhook = {"url": "http://localhost/", "body": text}
    check_config(json.dumps({"defaults": {"onAlert": {"report": {"webhook": webhook}}}}))


def check_json(text: str) -> None:
    """It may be a member of an object, and may end in `, ...}`."""
    whole = "{" + text + "}" if text.startswith('"') else text
    try:
        json.loads(whole.replace(", ...}", "}"))
    except ValueError as error:
        raise Fault(str(error)) from error


def check_cmake(text: str) -> None:
    built = (CHECKOUT / "docs/example/CMakeLists.txt").read_text().splitlines()
    if not set(text.splitlines()) <= set(built):
        raise Fault("docs/example, which the library's test builds, does not have these lines")


def compile_cpp(page: Page) -> None:
    """A page's fragments go on from one another, so together they are one function's body."""
    body = "".join(f'#line {block.line + 1} "{page.path.name}"\n{block.text}'
                   for block in page.blocks if block.kind == "cpp")
    if body:
        source = f'#include "{CHECKOUT}/tests/docs/reader.h"\nvoid example() {{\n{body}}}\n'
        output_of("g++", "-std=c++20", "-fsyntax-only", saved(source, "example.cpp"))


CHECKS: dict[str, Callable[[str], object]] = {
    "sh": run_shell,
    "console": run_console,
    "yaml": check_yaml,
    "yaml prometheus": lambda text: output_of("promtool", "check", "config", saved(text, "p.yaml")),
    "crontab": lambda text: check_config(text, "example.cron"),
    "mustache": check_template,
    "json": check_json,
    "cmake": check_cmake,
}


def try_example(block: Block) -> None:
    if block.kind in CHECKS:
        CHECKS[block.kind](block.text)
    elif block.kind not in ("cpp", "text") and not block.kind.endswith(" untested"):
        raise Fault(f"a block of the kind '{block.kind}' cannot be checked; see docs/building.md")
