"""YAML as people type it: names stay as written, and no message repeats a value."""

import os
import re
from collections.abc import Collection
from typing import Any
from urllib.parse import quote

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

Location = tuple[str | int, ...]

MAX_VALUES = 200_000
"""Counted after aliases are expanded, since a few lines of them can stand for billions."""
MAX_CHARACTERS = 2 << 20
"""The text of all those values. Each use of an alias is read and checked again."""
MAX_VALUE_CHARACTERS = 10_000
"""More than any address, path or token. `camera_defaults` repeats a value for every camera."""
_MAX_DEPTH = 30
_TAG = "tag:yaml.org,2002:"
_VARIABLE = re.compile(r"\$?\$\{([A-Za-z_]\w*)(?::-([^}\n]{0,2000}))?\}")
# A variable's braces would end a {flow: mapping}, so each is parsed as a numbered stand-in.
_STAND_IN = re.compile("\ue000(\\d+)\ue001")
_QUOTE_IT = "If a value starts with a symbol or has `: ` or ` #` in it, put it in 'single quotes'"
_TOO_DEEP = "the file nests too deeply. Simplify it"
_NO_BREAK_SPACE = "has a no-break space, as pasted from a web page. Use plain spaces"
_ODD_SPACES = "\xa0\u2002\u2003\u2007\u2009\u200b\u202f\u3000"
"""They look like a space or like nothing, and YAML takes them for letters."""
_ODD_SPACE = re.compile(f"[{_ODD_SPACES}]")
_ODD_SPACE_BY_MARKUP = re.compile(
    rf"(:|^-)[{_ODD_SPACES}]|[{_ODD_SPACES}]#|^[{_ODD_SPACES}]+['\"[{{]"
)


class YamlError(Exception):
    def __init__(self, line: int, location: Location, cause: str) -> None:
        super().__init__(line, location, cause)
        self.line, self.location, self.cause = line, location, cause


class Document:
    """Scalars are left as text for the schema to convert, so `no` and `01` can be names."""

    def __init__(self, text: str, needed: Collection[str] | None = None) -> None:
        """With `needed`, a variable may be unset outside those top-level keys."""
        self._needed = needed
        self.lines: dict[Location, int] = {}
        """Where each key and item was written, from 1."""
        self._variables: list[re.Match[str]] = []
        self._count = self._characters = 0
        self._merging: set[int] = set()
        root = _compose(_VARIABLE.sub(self._stand_in, text))
        self.data = None if root is None else self._convert(root, ())

    def line_of(self, location: Location) -> int:
        """Returns the line of a key, or else of the nearest thing that holds it."""
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)

    def _stand_in(self, variable: re.Match[str]) -> str:
        self._variables.append(variable)
        return f"\ue000{len(self._variables) - 1}\ue001"

    def _convert(self, node: Node, location: Location) -> Any:
        self._count += 1
        if self._count > MAX_VALUES or len(location) > _MAX_DEPTH:
            cause = f"the file holds over {MAX_VALUES:,} values, or nests too deeply. Simplify it"
            raise YamlError(_line(node), (), cause)
        if not str(node.tag).startswith(_TAG) or (node.anchor and node.value == ""):
            raise YamlError(_line(node), location, f"YAML reads ! and & as markup. {_QUOTE_IT}")
        if isinstance(node, MappingNode):
            return self._mapping(node, location)
        if isinstance(node, ScalarNode):
            return self._scalar(node, location)
        self.lines |= {(*location, i): _line(item) for i, item in enumerate(node.value)}
        return [self._convert(item, (*location, i)) for i, item in enumerate(node.value)]

    def _mapping(self, node: MappingNode, location: Location) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key_node, value_node in node.value:
            line = _line(key_node)
            if not isinstance(key_node, ScalarNode):
                raise YamlError(line, location, f"a key must be a name. {_QUOTE_IT}")
            if key_node.tag == f"{_TAG}merge":
                inherited = self._merged(value_node, location) | inherited
                continue
            if value_node.value == "" and value_node.start_mark.line == line - 1:
                self._check_bare_word(node, key_node, value_node, location)
            if not key_node.style and _unquoted(key_node) != key_node.value:
                raise YamlError(line, (), _NO_BREAK_SPACE)
            key = self._expand(key_node, location)
            if "://" in key or re.match(r"(password|token|secret):", key):
                cause = "needs a name, a colon and a space before the value"
                raise YamlError(line, location, cause)  # any other message would show the key
            if key in own:
                cause = f"is given twice, first on line {lines[key]}. Remove or rename one"
                raise YamlError(line, (*location, key), cause)
            lines[key] = self.lines[(*location, key)] = line
            own[key] = self._convert(value_node, (*location, key))
        return inherited | own

    def _check_bare_word(self, parent: Node, key: Node, value: Node, location: Location) -> None:
        """In `{password: a,b}`, YAML reads `b` as a key, which an error would then show."""
        no_colon = value.start_mark.index <= key.end_mark.index
        if parent.flow_style and no_colon and not value.style:  # type: ignore[attr-defined]
            cause = "needs a space after each key's colon, and 'quotes' round a value with a comma"
            raise YamlError(_line(key), location, cause)

    def _merged(self, node: Node, location: Location) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for part in [node] if isinstance(node, MappingNode | ScalarNode) else node.value:
            if not isinstance(part, MappingNode) or part.start_mark.index in self._merging:
                raise YamlError(_line(part), location, "`<<` must name another group of keys")
            self._merging.add(part.start_mark.index)
            merged = self._convert(part, location) | merged
            self._merging.remove(part.start_mark.index)
        return merged

    def _scalar(self, node: ScalarNode, location: Location) -> Any:
        if not node.style:
            node.value = _unquoted(node)
        text = self._expand(node, location)
        if not node.style and re.fullmatch(r"[\u2018-\u201e].*[\u2018-\u201e]", node.value):
            raise YamlError(_line(node), location, "is in curly quotes. Use 'straight' ones")
        if not node.style and re.search(r"\$\{[^$]*\}", node.value):
            cause = "has a ${…} that is no variable's name. Use letters, digits and _, or quote it"
            raise YamlError(_line(node), location, cause)
        if location[-1:] == ("password",) and not node.style:
            if not node.value:
                raise YamlError(self.line_of(location), location, f"is empty. {_QUOTE_IT}")
            return text
        if node.tag == f"{_TAG}null" or not (node.style or node.value):
            return None
        if location[:1] == ("detectors",) and "options" in location[2:] and not node.style:
            return _typed(text)  # no schema says what an expert's options are
        return text

    def _expand(self, node: ScalarNode, location: Location) -> str:
        def value_of(stand_in: re.Match[str]) -> str:
            variable = self._variables[int(stand_in[1])]
            if variable[0].startswith("$$"):
                return variable[0][1:]
            name, default = variable.groups()
            value = os.environ.get(name) or (os.environ.get(name) if default is None else default)
            if value is None and location and self._needed and location[0] not in self._needed:
                return variable[0]
            if value is None:
                cause = (
                    f"the environment variable {name} is not set. Set it where the site is "
                    "started. A site that is running sees it only after a restart"
                )
                raise YamlError(_line(node), location, cause)
            before, after = node.value[: stand_in.start()], node.value[stand_in.end() :]
            if re.fullmatch(r"\w+://[^/@]*", before) and re.match(r"[^/]*@", after):
                return quote(value, safe=":")  # it is part of an address's login
            return value

        if len(node.value) > MAX_VALUE_CHARACTERS:
            cause = f"is over the limit of {MAX_VALUE_CHARACTERS:,} characters. Shorten it"
            raise YamlError(_line(node), location, cause)
        text = _STAND_IN.sub(value_of, node.value)
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS:
            cause = f"the file holds over {MAX_CHARACTERS:,} characters, with aliases. Simplify it"
            raise YamlError(_line(node), (), cause)
        return text


def _unquoted(node: ScalarNode) -> str:
    """Returns a value without the odd spaces around it. Refuses one that hides YAML's markup."""
    if _ODD_SPACE_BY_MARKUP.search(node.value):
        raise YamlError(_line(node), (), _NO_BREAK_SPACE)
    return str(node.value).strip(f" \n{_ODD_SPACES}")


def _compose(text: str) -> Node | None:
    if re.search(r"(?:[\[{]\s*){100}", text):  # the parser would take seconds to find this out
        raise YamlError(1, (), _TOO_DEEP)
    try:
        root: Node | None = YAML(typ="safe", pure=True).compose(text)
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise YamlError(line, (), "has a control character. Save the file as UTF-8 text") from None
    except RecursionError:
        raise YamlError(1, (), _TOO_DEEP) from None
    except AssertionError:  # This is how the parser refuses a version that it does not know.
        raise YamlError(1, (), "the %YAML line names an unknown version. Remove it") from None
    except MarkedYAMLError as error:
        raise _explain(error, text.split("\n")) from None
    return root


def _explain(error: MarkedYAMLError, lines: list[str]) -> YamlError:
    """The parser's own message quotes the line, which may hold a password."""
    problem, context = str(error.problem), str(error.context)
    mark = error.problem_mark
    if error.context_mark and re.search("quoted scalar|simple key|flow", context):
        mark = error.context_mark  # where the unfinished thing began
    line = min(mark.line, len(lines) - 1)
    pasted = [n for n in range(line + 1) if _ODD_SPACE.search(lines[n].partition("#")[0])]
    if "\t" in lines[line].partition("#")[0].rstrip() or "'\\t'" in problem:
        cause = "has a tab, which YAML does not allow. Use spaces"
    elif pasted and _parses_further_with_plain_spaces(lines, error):
        line, cause = pasted[-1], _NO_BREAK_SPACE
    elif lines[line].startswith("```"):
        cause = "is a Markdown fence, copied along with an example. Remove it"
    elif "another document" in problem:
        cause = "starts a second document. Remove the `---`"
    elif "escape" in problem:
        cause = "has a backslash inside double quotes. Use 'single quotes'"
    elif "quoted scalar" in context:
        cause = "a quote is not closed. Close it"
    elif "flow" in context:
        cause = f"a bracket is not closed, or a comma is missing. {_QUOTE_IT}"
    elif "simple key" in context:
        cause = "is not `key: value`. Put a colon and a space after the key"
    elif "block" in context or "mapping values" in problem:
        cause = (
            "does not fit with the line above. Check the indentation of both, "
            f"and that a space follows each key's colon. {_QUOTE_IT}"
        )
    else:
        cause = f"is not valid YAML. {_QUOTE_IT}"
    return YamlError(line + 1, (), cause)


def _parses_further_with_plain_spaces(lines: list[str], error: MarkedYAMLError) -> bool:
    try:
        YAML(typ="safe", pure=True).compose(_ODD_SPACE.sub(" ", "\n".join(lines)))
    except MarkedYAMLError as other:
        return bool(other.problem_mark.index > error.problem_mark.index)
    except RecursionError:
        pass
    return True


def _typed(text: str) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text


def _line(node: Node) -> int:
    line: int = node.start_mark.line + 1
    return line
