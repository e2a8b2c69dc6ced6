"""The JSON Schema that gives editors completion and checking for topology.yaml."""

from typing import Any

from passerby.config.topology import Topology

_VARIABLE = {"type": "string", "pattern": r"\$\{.+\}"}
_YES_OR_NO = {"enum": ["yes", "no", "on", "off"]}
_SHORTHANDS = {"Camera": "string", "Replicas": "integer"}
"""Sections that may be written as one value."""
_ONE_OR_MORE = ("hours", "kinds", "cameras", "zones")
"""Lists that may be written as their only item."""


def topology_schema() -> dict[str, Any]:
    """Returns Pydantic's schema, widened to the forms that the loader converts first."""
    schema = Topology.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for key, field in section.get("properties", {}).items():
            notes = {note: field.pop(note) for note in ("description", "default") if note in field}
            field.pop("title", None)
            forms = field.get("anyOf", [field])
            forms += [other for form in forms for other in _other_forms(key, form)]
            section["properties"][key] = notes | (forms[0] if len(forms) == 1 else {"anyOf": forms})
    for name, shorthand in _SHORTHANDS.items():
        schema["$defs"][name]["type"] = ["object", shorthand]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _other_forms(key: str, form: dict[str, Any]) -> list[dict[str, Any]]:
    match form.get("type"):
        case "number" | "integer":
            return [_VARIABLE]
        case "boolean":
            return [_YES_OR_NO, _VARIABLE]
        case "string" if {"enum", "pattern", "minLength"} & form.keys():
            return [_VARIABLE]
        case "string":
            return [{"type": "number"}]  # an editor reads 0123 as a number; the loader does not
        case "array" if key in _ONE_OR_MORE:
            return [form["items"]]
    return []
