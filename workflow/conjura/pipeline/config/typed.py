"""Give each unquoted scalar the type that its setting takes.

YAML would guess from the spelling alone, so that the code 010 became 8 and the label no, false.
"""

from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from conjura.core.scalars import SWITCHES, number

_NULLS = ("", "~", "null", "Null", "NULL")


class Unquoted(str):
    """A scalar as it was typed, whose type is still open."""


def typed(node: Any, annotation: Any) -> Any:
    """`node` as plain data, with each `Unquoted` read as `annotation` wants it."""
    return _typed(node, alternatives(annotation))


def alternatives(*annotations: Any) -> list[Any]:
    """The members of unions, without their constraints."""
    found = []
    for one in annotations:
        if get_origin(one) is Annotated:
            found += alternatives(get_args(one)[0])
        elif get_origin(one) in (Union, UnionType):
            found += alternatives(*get_args(one))
        else:
            found.append(one)
    return found


def parts(types: list[Any], *containers: type, place: slice = slice(None)) -> list[Any]:
    """What those of `types` that are such containers hold."""
    held = (get_args(one)[place] for one in types if get_origin(one) in containers)
    return alternatives(*(part for some in held for part in some if part is not ...))


def literals(types: list[Any]) -> list[Any]:
    return [value for one in types if get_origin(one) is Literal for value in get_args(one)]


def models(types: list[Any]) -> list[type[BaseModel]]:
    return [one for one in types if isinstance(one, type) and issubclass(one, BaseModel)]


def _typed(node: Any, types: list[Any], *, is_item: bool = False) -> Any:
    items = parts(types, list, tuple)
    if isinstance(node, list):
        return [_typed(item, items, is_item=True) for item in node]
    if isinstance(node, dict):
        keys = parts(types, dict, place=slice(1)) or [str]
        return {
            _typed(key, keys, is_item=True): _typed(value, _types_under(key, node, types))
            for key, value in node.items()
        }
    if not isinstance(node, Unquoted):
        return node
    is_text = is_item and node and str in types and NoneType not in types
    # A lone scalar may stand for a list of one.
    return None if node in _NULLS and not is_text else _scalar(str(node), types + items)


def _types_under(key: str, node: dict[str, Any], types: list[Any]) -> list[Any]:
    def fields() -> Iterator[Any]:
        for model in models(types):
            model.model_rebuild()  # resolves the names of models that hold each other
            kind = model.model_fields.get("kind")
            if not (kind and "kind" in node) or node["kind"] == kind.default:
                named = model.model_fields.items()
                yield from (one.annotation for name, one in named if key in (name, one.alias))

    return alternatives(*fields()) + parts(types, dict, place=slice(1, 2))


def _scalar(text: str, types: list[Any]) -> object:
    switch, value, choices = SWITCHES.get(text.lower()), number(text), literals(types)
    if text in choices:
        return text
    if str in types and bool in types:
        # A cell of a table. Unless it prints back as typed, its column decides: see `as_cell`.
        if text.lower() in ("true", "false"):
            return switch
        return value if {int, float} & set(types) and _prints_as(value, text) else text
    if switch is not None and (str not in types or any(one is switch for one in choices)):
        return switch
    if value is not None and (str not in types or int in types or float in types):
        return value if str not in types or not text.isalpha() else text  # a column named inf
    return text


def _prints_as(value: object, text: str) -> bool:
    return str(value) == text and text[-1].isdigit()
