"""The base of all settings, and validation whose errors name the key and the nearest valid one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from conjura.core.errors import ConjuraError, SettingsError, suggest

_WRONG_TYPE = ("_type", "_parsing", "literal_error")
_PADDING = r"^Input should be |valid (?!integer)| or instance of \w+|, unable to .*"


class StrictModel(BaseModel):
    """Frozen settings that refuse unknown keys. A field's docstring describes it in the schema."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: object) -> object:
        if isinstance(given, Mapping):
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in keys and key not in cls.model_fields:
                    context = {"key": str(key), "hint": suggest(key, keys)}
                    raise PydanticCustomError("unknown_key", "unknown key. {hint}", context)
        return given


@contextmanager
def as_invalid(kind: type[ConjuraError] = SettingsError) -> Iterator[None]:
    """In a validator, hand such an error to pydantic, so that it gets the key's path."""
    try:
        yield
    except kind as error:
        raise ValueError(str(error)) from None


Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], given: object, where: str = "") -> Model:
    """Validate `given`, or raise a SettingsError with one `path.to.key: problem` per line."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        by_path: dict[tuple[str, ...], list[ErrorDetails]] = {}
        for problem in error.errors():
            by_path.setdefault(_path(given, problem), []).append(problem)
        lines = (
            f"{'.'.join(filter(None, [where, *path])) or 'settings'}: {_sentence(problems)}"
            for path, problems in by_path.items()
            if not _is_other_branch(path, problems, by_path)
        )
        raise SettingsError("\n".join(lines)) from None


def _path(given: Any, problem: ErrorDetails) -> tuple[str, ...]:
    """The keys that the user wrote, without the labels that pydantic gives to union members."""

    def keys(node: Any) -> Iterator[str]:
        for part in problem["loc"]:
            is_key = isinstance(node, Mapping) and part in node
            if is_key or (isinstance(node, list | tuple) and isinstance(part, int)):
                node = node[part]
                yield str(part)
        if problem["type"] == "missing":
            yield str(problem["loc"][-1])
        if problem["type"] == "unknown_key":
            yield problem["ctx"]["key"]

    return tuple(keys(given))


def _is_other_branch(
    path: tuple[str, ...], problems: list[ErrorDetails], paths: Iterable[tuple[str, ...]]
) -> bool:
    """A union reports once per member; the member that got deepest is the one that was meant."""
    deeper = any(len(other) > len(path) and other[: len(path)] == path for other in paths)
    return deeper and all(problem["type"] != "value_error" for problem in problems)


def _sentence(problems: list[ErrorDetails]) -> str:
    """The complaint of the member that took the value's type; or else every type that would do."""
    taken = [one for one in problems if not one["type"].endswith(_WRONG_TYPE)]
    problem = next((one for one in taken if one["type"] == "value_error"), (taken or problems)[0])
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        return "this key is required."
    if problem["type"] in ("unknown_key", "value_error"):
        return message
    if not taken:
        *others, last = dict.fromkeys(re.sub(_PADDING, "", one["msg"]) for one in problems)
        message = f"Input should be {' or '.join(filter(None, [', '.join(others), last]))}"
    if not (isinstance(problem["input"], Mapping) or ", not " in message):
        message += f", not {problem['input']!r}"
    return f"{message[0].lower()}{message[1:]}."
