"""Freezes a release's state and replies, or compares an agent's replies with the frozen ones."""
import json
import os
import re
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import scenario

HERE = Path(__file__).resolve().parent
# Values that depend on when or where they are asked for. Only their keys must stay.
UNSTEADY = re.compile(
    r"^/fresh|/(next_run|age_seconds|message|built_at)$|^/agent check/\d+/since$"
    r"|/api/(pools|fleet|host-reports).*/state$|pool.*/state$|/api/fleet/body/nodes/0/node/"
    r"|^/(then GET /api/|POST /api/).*/(collected|sampled|received)_at$")


def differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """New keys may be added. Nothing else may change."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(value, new[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and (
            len(old) == len(new) or UNSTEADY.search(path)):
        for index, (one, other) in enumerate(zip(old, new)):
            yield from differences(one, other, f"{path}/{index}")
    elif old != new and not UNSTEADY.search(path):
        yield f"{path} was {old!r:.600}, and is {new!r:.600}"


def replies_from(release: Path, program: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, scenario.in_folder(folder, program):
        with tarfile.open(release / "state.tar.xz") as state:
            state.extractall()
        return scenario.ask()


def freeze(release: Path, program: Path) -> None:
    release.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, scenario.in_folder(folder, program):
        scenario.leave_state()
        with tarfile.open(release / "state.tar.xz", "w:xz") as state:
            state.add("state")
            state.add("home")
    lines = (f"{json.dumps(question)}: {json.dumps(reply)}"
             for question, reply in replies_from(release, program).items())
    (release / "replies.json").write_text("{" + ",\n".join(lines) + "}\n")


def main() -> int:
    os.umask(0o022)
    program = Path(sys.argv[1]).resolve()
    if len(sys.argv) > 2:
        freeze(HERE / sys.argv[2], program)
    changes = [f"{frozen.parent.name}: {change}" for frozen in HERE.glob("*/replies.json")
               for change in differences(json.loads(frozen.read_text()),
                                         replies_from(frozen.parent, program))]
    print(*changes, f"{len(changes)} differences", sep="\n")
    return 1 if changes else 0


if __name__ == "__main__":
    sys.exit(main())
