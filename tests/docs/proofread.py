"""Prints each fault of the manual. `run` starts this, where the examples can do no harm."""
import sys
from collections.abc import Iterator
from pathlib import Path

from examples import compile_cpp, try_example
from pages import Fault, Page, read_manual
from references import broken_links, unknown_names


def faults_of(page: Page) -> Iterator[str]:
    yield from broken_links(page)
    yield from unknown_names(page)
    for block in page.blocks:
        try:
            try_example(block)
        except Fault as fault:
            yield f"line {block.line}: {fault}"
    try:
        compile_cpp(page)
    except Fault as fault:
        yield str(fault)


if Path.cwd() != Path("/run/project"):
    sys.exit("start this with tests/docs/run")
readme, *pages = manual = read_manual()
faults = [f"{page.path.name}: {fault}" for page in manual for fault in faults_of(page)]
faults += [f"README.md does not list {page.path.name}" for page in pages
           if f"docs/{page.path.name}" not in readme.links()]
print(*faults, sep="\n")
print(f"{len(faults)} faults in {len(manual)} pages, with "
      f"{sum(len(page.blocks) for page in manual)} blocks")
sys.exit(bool(faults))
