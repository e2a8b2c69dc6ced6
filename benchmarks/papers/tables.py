"""Markdown tables, and their places in a page of the docs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = (
        [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows
    )
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *cells))


def gain(after: float, before: float) -> float:
    return after / before - 1


def with_gain(after: float, before: float) -> str:
    return f"{after:.3f} ({gain(after, before):+.1%})"


def update_page(page: Path, tables: Mapping[str, str]) -> None:
    """Puts each table between `<!-- NAME -->` and the next `<!-- end -->`."""
    text = page.read_text("utf-8")
    for name, body in tables.items():
        place = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
        text, places = re.subn(place, f"\n{body}\n\n", text, count=1)
        if not places:
            raise ValueError(f"{page} has no place for the table {name}")
    page.write_text(text, "utf-8")
