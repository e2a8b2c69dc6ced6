"""Where each value and comment stands in YAML text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events

Location = tuple[str, ...]


@dataclass
class Node:
    start: int
    end: int
    kind: type
    flow: bool = False
    text: str = ""
    children: list["Node"] = field(default_factory=list)

    @property
    def entries(self) -> dict[str, tuple["Node", "Node"]]:
        """A mapping's key and value nodes, or a list's items twice, by name or index."""
        if self.kind is events.SequenceStartEvent:
            return {str(index): (item, item) for index, item in enumerate(self.children)}
        pairs = zip(self.children[::2], self.children[1::2], strict=True)
        return {key.text: (key, value) for key, value in pairs}

    def scalars(self) -> Iterator["Node"]:
        if self.kind is events.ScalarEvent:
            yield self
        for child in self.children:
            yield from child.scalars()


def comments(text: str, start: int, end: int) -> list[str]:
    """Returns the comments that begin in that part of the text."""
    outside = list(text)
    for scalar in find(text, ()).scalars():
        outside[scalar.start : scalar.end] = " " * (scalar.end - scalar.start)
    found = re.finditer(r"#.*", "".join(outside))
    return [text[each.start() : each.end()] for each in found if start <= each.start() < end]


def find(text: str, location: Location) -> Node:
    # Variables are blanked to the same length, so that positions hold.
    plain = re.sub(r"\$\{[^}\n]*\}", lambda variable: "x" * len(variable[0]), text)
    stream = iter(YAML(typ="safe", pure=True).parse(plain))
    node = _build(next(e for e in stream if isinstance(e, events.NodeEvent)), stream, text)
    for name in location:
        node = node.entries[name][1]
    return node


def _build(event: Any, stream: Iterator[Any], text: str) -> Node:
    node = Node(event.start_mark.index, event.end_mark.index, type(event))
    if isinstance(event, events.ScalarEvent):
        written = text[node.start : node.end]
        node.text = written.strip("'\"").replace("$${", "${") if "${" in written else event.value
    elif isinstance(event, events.CollectionStartEvent):
        node.flow = bool(event.flow_style)
        while not isinstance(child := next(stream), events.CollectionEndEvent):
            node.children.append(_build(child, stream, text))
            if (empty := node.children[-1]).start == empty.end and len(node.children) > 1:
                # The parser may place a missing value at whatever comes next.
                empty.start = empty.end = text.index(":", node.children[-2].end) + 1
        node.end = child.end_mark.index if node.flow else node.children[-1].end
    return node
