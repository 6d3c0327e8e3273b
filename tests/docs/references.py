"""Whether the files, headings, subcommands and options that a page names exist."""
import functools
import re
from collections.abc import Iterator

from examples import output_of
from pages import Page

OPTION = re.compile(r"--[a-z][a-z-]*|-[a-zA-Z]")


def broken_links(page: Page) -> Iterator[str]:
    for link in page.links():
        if link.startswith("https://"):
            continue
        file, _, anchor = link.partition("#")
        target = page.path.parent / file if file else page.path
        if not target.exists() or (anchor and anchor not in Page(target).anchors()):
            yield f"the link {link} leads nowhere"


@functools.cache
def terms_of(command: str) -> dict[str, bool]:
    """The subcommands and options in its --help, each with whether it takes a value."""
    lists, _, _ = output_of(*command.split(), "--help").partition("Print this help")
    terms = {}
    for names, value in re.findall(r"(?m)^ +((?:-\w, )?[a-z-]+)( \S+)?  ", lists):
        terms.update(dict.fromkeys(names.split(", "), bool(value)))
    return terms


def subcommands_of(command: str) -> list[str]:
    return [term for term in terms_of(command) if not term.startswith("-")]


def options_below(command: str) -> set[str]:
    return set(terms_of(command)).union(
        *(options_below(f"{command} {word}") for word in subcommands_of(command)))


def faults_of_call(words: list[str]) -> Iterator[str]:
    """Of what follows `agent`, up to the command that it is to measure."""
    command = "agent"
    is_value = False
    for word in words:
        option = OPTION.match(word)
        if is_value:
            is_value = False
        elif option:
            if option[0] not in terms_of(command):
                yield f"{command} has no option {option[0]}"
            is_value = option[0] == word and terms_of(command).get(word, False)
        elif word in subcommands_of(command):
            command += " " + word
        elif subcommands_of(command) and re.fullmatch("[a-z]+", word) and word != "shim":
            yield f"{command} has no subcommand {word}"
            return
        elif command in ("agent", "agent run", "agent time"):
            return


def unknown_names(page: Page) -> Iterator[str]:
    spans = page.code_spans()
    lines = [line for block in page.blocks if block.kind != "text"
             for line in block.text.splitlines()]
    for text in spans + lines:
        for call in re.findall(r"(?<![\w/.-])agent ([^|#;&>]*)", text):
            unquoted = re.sub(r"'.*?'|\".*?\"", "TEXT", call)
            yield from faults_of_call(unquoted.replace("[", "").split())

    foreign = " ".join(re.findall(r"(?s)<!-- Other programs' options:(.*?)-->", page.prose))
    known = options_below("agent").union(foreign.split())
    for span in spans:
        if (option := OPTION.match(span)) and option[0] not in known:
            yield (f"no subcommand has the option {option[0]}. If it is not meant to, list it as "
                   f"<!-- Other programs' options: {option[0]} -->")
