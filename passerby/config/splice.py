"""Changes values in YAML text and leaves every other character, and every comment, as typed.

Loading and dumping would reflow the file, and cannot read `{password: ${NAME}}` at all.
"""

import json
import re
from difflib import SequenceMatcher
from typing import Any

from ruamel.yaml import events

from passerby.config.yaml_nodes import Location, Node, comments, find


def change(text: str, location: Location, old: Any, new: Any) -> str:
    """Makes the value at a location, which means `old` now, mean `new`, by the smallest edits."""
    if old == new:
        return text
    parent = find(text, location[:-1])
    if location[-1] not in parent.entries:
        return _insert(text, parent, location[-1], new)
    key, node = parent.entries[location[-1]]
    if new and node.children and "<<" not in node.entries:
        if isinstance(new, list) and len(node.entries) == len(old or ()):
            return _change_items(text, location, old, new)
        if isinstance(new, dict):
            for name, value in new.items():
                text = change(text, (*location, name), (old or {}).get(name), value)
            for name in node.entries.keys() - new.keys():
                text = _remove(text, find(text, location), name)
            return text
    if key is node:
        return _replace(text, node.start, node.end, _flow(new))
    colon = text.index(":", key.end) + 1
    return _replace(text, colon, max(node.end, colon), f" {_flow(new)}")


def rename(text: str, location: Location, name: str) -> str:
    """Gives the key at a location another name. Raises KeyError if it is not written there."""
    key, _ = find(text, location[:-1]).entries[location[-1]]
    return _replace(text, key.start, key.end, _flow(name))


def as_mapping(text: str, location: Location, key: str) -> str:
    """Turns `name: value` into `name: {key: value}`, and `name: *alias` into a merge."""
    parent = find(text, location[:-1])
    name, node = parent.entries[location[-1]]
    if node.kind is events.MappingStartEvent:
        return text
    entry = f"{'<<' if node.kind is events.AliasEvent else key}: {text[node.start : node.end]}"
    if parent.flow:
        return f"{text[: node.start]}{{{entry}}}{text[node.end :]}"
    return f"{text[: node.start].rstrip()}\n{_indent(text, name)}  {entry}{text[node.end :]}"


def _insert(text: str, mapping: Node, name: str, value: Any) -> str:
    last = mapping.children[-1]
    if mapping.flow:
        return f"{text[: last.end]}, {_flow(name)}: {_flow(value)}{text[last.end :]}"
    indent, at = _indent(text, mapping.children[0]), _line_end(text, last.end)
    lines = f"{indent}{_flow(name)}: {_flow(value)}"
    if isinstance(value, dict) and value and all(isinstance(v, dict) for v in value.values()):
        entries = (f"\n{indent}  {_flow(key)}: {_flow(item)}" for key, item in value.items())
        lines = f"{indent}{_flow(name)}:{''.join(entries)}"
    return f"{text[:at]}\n{lines}{text[at:]}"


def _change_items(text: str, location: Location, old: list[Any], new: list[Any]) -> str:
    """Leaves the items that stay where they are. It works from the end, so that indexes hold."""
    steps = SequenceMatcher(None, [*map(_flow, old)], [*map(_flow, new)], autojunk=False)
    for _, first, stop, new_first, new_stop in reversed(steps.get_opcodes()):
        paired = min(stop - first, new_stop - new_first)
        for item in reversed(new[new_first + paired : new_stop]):
            text = _insert_item(text, find(text, location), stop, item)
        for index in reversed(range(first + paired, stop)):
            text = _remove(text, find(text, location), str(index))
        for index in range(first, first + paired):
            text = change(text, (*location, str(index)), old[index], new[new_first + index - first])
    return text


def _insert_item(text: str, items: Node, index: int, value: Any) -> str:
    if items.flow and index == len(items.children):
        return f"{text[: items.children[-1].end]}, {_flow(value)}{text[items.children[-1].end :]}"
    if items.flow:
        at = items.children[index].start
        return f"{text[:at]}{_flow(value)}, {text[at:]}"
    dash = text.rindex("-", 0, items.children[0].start)
    above = text.rindex("\n", 0, dash)
    at = _line_end(text, items.children[index - 1].end) if index else above
    return f"{text[:at]}{text[above:dash]}- {_flow(value)}{text[at:]}"


def _remove(text: str, parent: Node, name: str) -> str:
    """An entry that has comments is commented out, so that they stay with what they are about."""
    key, value = parent.entries[name]
    index = next(i for i, child in enumerate(parent.children) if child is key)
    if parent.flow and index:
        return _replace(text, parent.children[index - 1].end, value.end, "")
    if parent.flow:
        return _replace(text, key.start, parent.children[1 if key is value else 2].start, "")
    start, end = text.rindex("\n", 0, key.start), _line_end(text, value.end)
    has_heading = text[:start].rpartition("\n")[2].lstrip().startswith("#")
    if not (has_heading or comments(text, start, end)):
        return text[:start] + text[end:]
    indent = re.split(r"\S", text[start:end], maxsplit=1)[0]
    return text[:start] + re.sub(f"{indent}(?=.)", f"{indent}# ", text[start:end]) + text[end:]


def _replace(text: str, start: int, end: int, new: str) -> str:
    """Comments within the old text go on lines of their own, below the new."""
    line = text[:start].rpartition("\n")[2]
    indent = line[: len(line) - len(line.lstrip())]
    kept = "".join(f"\n{indent}  {comment}" for comment in comments(text, start, end))
    line_end = (text + "\n").index("\n", end)
    return f"{text[:start]}{new}{text[end:line_end]}{kept}{text[line_end:]}"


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


def _indent(text: str, node: Node) -> str:
    return " " * (node.start - text.rfind("\n", 0, node.start) - 1)


def _line_end(text: str, at: int) -> int:
    return at - 1 if text[at - 1] == "\n" else (text + "\n").index("\n", at)
