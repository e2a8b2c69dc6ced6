"""Changes values in YAML text and leaves every other character as it was typed.

Loading and dumping would reflow the file, and cannot read `{password: ${NAME}}` at all.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events

Location = tuple[str, ...]


@dataclass
class _Node:
    start: int
    end: int
    kind: type
    flow: bool = False
    text: str = ""
    children: list["_Node"] = field(default_factory=list)

    @property
    def entries(self) -> dict[str, tuple["_Node", "_Node"]]:
        """A mapping's key and value nodes, or a list's items twice, by name or index."""
        if self.kind is events.SequenceStartEvent:
            return {str(index): (item, item) for index, item in enumerate(self.children)}
        pairs = zip(self.children[::2], self.children[1::2], strict=True)
        return {key.text: (key, value) for key, value in pairs}


def change(text: str, location: Location, old: Any, new: Any) -> str:
    """Makes the value at a location, which means `old` now, mean `new`, by the smallest edits."""
    if old == new:
        return text
    parent = _find(text, location[:-1])
    if location[-1] not in parent.entries:
        return _insert(text, parent, location[-1], new)
    key, node = parent.entries[location[-1]]
    if isinstance(new, list) and node.kind is events.SequenceStartEvent:
        if len(new) == len(node.children) == len(old or ()):
            for index, item in enumerate(new):
                text = change(text, (*location, str(index)), old[index], item)
            return text
    elif (
        new and node.kind is events.MappingStartEvent and node.children and "<<" not in node.entries
    ):
        for name, value in new.items():
            text = change(text, (*location, name), (old or {}).get(name), value)
        for name in node.entries.keys() - new.keys():
            text = _remove(text, _find(text, location), name)
        return text
    if key is node:
        return f"{text[: node.start]}{_flow(new)}{text[node.end :]}"
    # A comment between the key and a value on later lines stays, after the new value.
    colon = text.index(":", key.end) + 1
    between = text[colon : node.start].rstrip() if "#" in text[colon : node.start] else ""
    return f"{text[:colon]} {_flow(new)}{between}{text[max(node.end, colon) :]}"


def as_mapping(text: str, location: Location, key: str) -> str:
    """Turns `name: value` into `name: {key: value}`, and `name: *alias` into a merge."""
    parent = _find(text, location[:-1])
    name, node = parent.entries[location[-1]]
    if node.kind is events.MappingStartEvent:
        return text
    entry = f"{'<<' if node.kind is events.AliasEvent else key}: {text[node.start : node.end]}"
    if parent.flow:
        return f"{text[: node.start]}{{{entry}}}{text[node.end :]}"
    return f"{text[: node.start].rstrip()}\n{_indent(text, name)}  {entry}{text[node.end :]}"


def _insert(text: str, mapping: _Node, name: str, value: Any) -> str:
    last = mapping.children[-1]
    if mapping.flow:
        return f"{text[: last.end]}, {_flow(name)}: {_flow(value)}{text[last.end :]}"
    indent, at = _indent(text, mapping.children[0]), _line_end(text, last.end)
    lines = f"{indent}{_flow(name)}: {_flow(value)}"
    if isinstance(value, dict) and value and all(isinstance(v, dict) for v in value.values()):
        entries = (f"\n{indent}  {_flow(key)}: {_flow(item)}" for key, item in value.items())
        lines = f"{indent}{_flow(name)}:{''.join(entries)}"
    return f"{text[:at]}\n{lines}{text[at:]}"


def _remove(text: str, mapping: _Node, name: str) -> str:
    key, value = mapping.entries[name]
    if not mapping.flow:
        return text[: text.rindex("\n", 0, key.start)] + text[_line_end(text, value.end) :]
    index = next(i for i, child in enumerate(mapping.children) if child is key)
    if index:
        return text[: mapping.children[index - 1].end] + text[value.end :]
    return text[: key.start] + text[mapping.children[2].start :]


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if not isinstance(value, str):
        return f"{value}".removesuffix(".0")
    if re.fullmatch(r"(?!(?i:null|true|false)$)[^\W\d][\w-]*", value):
        return value
    return json.dumps(value, ensure_ascii=False).replace("${", "$${")


def _indent(text: str, node: _Node) -> str:
    return " " * (node.start - text.rfind("\n", 0, node.start) - 1)


def _line_end(text: str, at: int) -> int:
    return at - 1 if text[at - 1] == "\n" else (text + "\n").index("\n", at)


def _find(text: str, location: Location) -> _Node:
    # Variables are blanked to the same length, so that positions hold.
    plain = re.sub(r"\$\{[^}\n]*\}", lambda variable: "x" * len(variable[0]), text)
    stream = iter(YAML(typ="safe", pure=True).parse(plain))
    node = _build(next(e for e in stream if isinstance(e, events.NodeEvent)), stream, text)
    for name in location:
        node = node.entries[name][1]
    return node


def _build(event: Any, stream: Iterator[Any], text: str) -> _Node:
    node = _Node(event.start_mark.index, event.end_mark.index, type(event))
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
