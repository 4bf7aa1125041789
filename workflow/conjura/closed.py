"""The base of all settings, and validation whose errors name the key and the nearest valid one."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from conjura.errors import SettingsError, suggest


class Closed(BaseModel):
    """Frozen settings that refuse unknown keys. A field's docstring describes it in the schema."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        validate_by_name=True,
        serialize_by_alias=True,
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


Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], given: object, where: str = "") -> Model:
    """Validate `given`, or raise a SettingsError with one `path.to.key: problem` per line."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        found = [(_path(given, problem), problem) for problem in error.errors()]
        lines = (
            f"{'.'.join(filter(None, [where, *path])) or 'settings'}: {_sentence(problem)}"
            for path, problem in found
            if not _is_other_branch(path, problem, found)
        )
        raise SettingsError("\n".join(dict.fromkeys(lines))) from None


def _path(given: Any, problem: ErrorDetails) -> list[str]:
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

    return list(keys(given))


def _is_other_branch(
    path: list[str], problem: ErrorDetails, found: list[tuple[list[str], ErrorDetails]]
) -> bool:
    """A union reports once per member; the member that got deepest is the one that was meant."""
    deeper = any(len(other) > len(path) and other[: len(path)] == path for other, _ in found)
    return deeper and problem["type"] != "value_error"


def _sentence(problem: ErrorDetails) -> str:
    if problem["type"] == "missing":
        return "this key is required."
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] in ("unknown_key", "value_error") or isinstance(problem["input"], Mapping):
        return message
    return f"{message[0].lower()}{message[1:]}, not {problem['input']!r}."
