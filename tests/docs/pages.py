"""The manual's pages, taken apart."""
import re
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^( *)```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)


class Fault(Exception):
    """Something that the manual has wrong."""


@dataclass
class Block:
    line: int
    kind: str  # All that follows the opening fence. Readers see only its first word's colours.
    text: str


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        source = path.read_text()
        self.blocks = [
            Block(source.count("\n", 0, found.start()) + 1, found[2].strip(),
                  re.sub(f"(?m)^{found[1]}", "", found[3]))
            for found in FENCED.finditer(source)]
        self.prose = FENCED.sub("", source)

    def anchors(self) -> set[str]:
        """As GitHub makes them of the headings."""
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"(?m)^#+ (.*)", self.prose)}

    def code_spans(self) -> list[str]:
        return [" ".join(span.replace("\\|", "|").split())
                for _, span in re.findall(r"(?s)(`+)(.+?)\1", self.prose)]

    def links(self) -> list[str]:
        return re.findall(r"\]\(([^)\s]+)\)", self.prose)


def read_manual() -> list[Page]:
    return [Page(path) for path in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]]
