"""Make a command's options from the fields of a settings class.

A field's name gives the option's, its docstring the help, and its type the way it is written:

    bool                  --trend, or --no-trend if it is on by default
    a scalar, a table     --level 0.9, --future plan.csv
    a list of text        --by shop --by item
    a list of numbers     --lags 1,2,12, or --bounds 0, with an end left out
    a mapping             --bounds age=0,120 --bounds dose=0,
    nested settings       --prior "coefficients: {sd: 10}", in YAML
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import wraps
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar

from cyclopts import Group, Parameter
from pydantic.fields import FieldInfo

from conjura.core.errors import SettingsError
from conjura.core.scalars import SWITCHES
from conjura.core.settings import StrictModel
from conjura.pipeline.config.typed import Unquoted, alternatives, literals, models, parts, typed

Given = dict[str, Any]
"""The settings that were given on the command line, as a config would hold them."""

SETTINGS = Group("Settings", sort_key=1)

Status = TypeVar("Status")


def options_from(
    model: type[StrictModel],
    into: str,
    *,
    group: Group = SETTINGS,
    omit: Collection[str] = (),
    spellings: Mapping[str, list[str]] | None = None,
) -> Callable[[Callable[..., Status]], Callable[..., Status]]:
    """Replace a command's parameter `into` by an option for each field, and pass it those given.

    A field is passed over if it is in `omit`, or the command has its own parameter of that name.
    """

    def decorate(command: Callable[..., Status]) -> Callable[..., Status]:
        own = dict(inspect.signature(command).parameters)
        del own[into]
        model.model_rebuild()
        options = [
            Option(model, name, (spellings or {}).get(name, []))
            for name in model.model_fields
            if name not in own and name not in omit
        ]

        @wraps(command)
        def with_options(*arguments: Any, **named: Any) -> Status:
            words = {option: named.pop(option.name, None) for option in options}
            given = {one.name: one.read(word) for one, word in words.items() if word is not None}
            return command(*arguments, **named, **{into: given})

        parameters = [*own.values(), *(option.parameter(group) for option in options)]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {one.name: one.annotation for one in parameters}
        return with_options

    return decorate


@dataclass(eq=False)
class Option:
    """One field of the settings, as an option. `spellings` come before the field's own name."""

    model: type[StrictModel]
    name: str
    spellings: list[str]

    def __post_init__(self) -> None:
        self.field: FieldInfo = self.model.model_fields[self.name]
        own = f"--{(self.field.alias or self.name).replace('_', '-')}"
        self.flags = [*self.spellings, own]
        self.flag = next(flag for flag in self.flags if flag.startswith("--"))
        self.types = [one for one in alternatives(self.field.annotation) if one is not NoneType]
        self.items = parts(self.types, list, tuple)
        self.values = parts(self.types, dict, place=slice(1, 2))
        self.takes_text = str in self.types + self.items

    def parameter(self, group: Group) -> inspect.Parameter:
        """The option as cyclopts takes it. Its words stay text until `read`."""
        field, choices = self.field, literals(self.types)
        is_switch = self.types == [bool]
        is_repeated = bool(self.values or self.items) and not parts(self.types, tuple)
        is_choice = len(self.types) == 1 and {type(one) for one in choices} == {str}
        words: Any = list[str] if is_repeated else str
        if is_choice:
            words = Literal[*choices]
        is_shown = type(field.default) in (str, int, float)
        settings = Parameter(
            name=self.flags,
            help=f"{' '.join((field.description or '').replace('`', '').split())} {self._hint()}",
            group=group,
            metavar=None if is_switch or is_choice else self._metavar(),
            negative=f"--no-{self.flag[2:]}" if is_switch and field.default else (),
            show_default=str(field.default) if is_shown else False,
            allow_leading_hyphen=bool(self.items),  # as in --bounds -5, or --contrast "-a > b"
            json_list=False,
        )
        return inspect.Parameter(
            self.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.is_required() else None,
            annotation=Annotated[(bool if is_switch else words) | None, settings],
        )

    def _metavar(self) -> str:
        if self.values and not self.takes_text:
            return "NAME=VALUE"
        is_number = set(self.types + self.items) & {int, float} and not self.takes_text
        return "NUMBER" if is_number else "TEXT"

    def _hint(self) -> str:
        if self.values and not self.takes_text:
            value = "A,B" if parts(self.values, list, tuple) else "VALUE"
            return f"Here, give NAME={value}, and repeat the option for more."
        if str in self.items:
            return "Here, give one, and repeat the option for more."
        return "Here, write a list as A,B." if {int, float} & set(self.items) else ""

    def read(self, given: bool | str | list[str]) -> object:
        if isinstance(given, bool):
            return given
        words = [given] if isinstance(given, str) else given
        value = typed(self._untyped(words), self.field.annotation)
        if isinstance(value, str) and self._metavar() == "NUMBER" and not literals(self.types):
            more = ", or a list like 1,12" if self.items else ""
            raise SettingsError(f"{self.flag} takes a number{more}, not {value!r}.")
        return value

    def _untyped(self, words: list[str]) -> object:
        word, is_alone = words[0], len(words) == 1
        if is_alone and self._is_yaml(word):
            from conjura.pipeline.config.yaml_file import untyped_yaml

            return untyped_yaml(word, self.flag)
        if self.values and not self.takes_text:
            is_word = is_alone and "=" not in word and len(self.types) > 1
            return Unquoted(word) if is_word else self._pairs(words)
        if is_alone and bool in self.types and word.lower() in SWITCHES:
            return SWITCHES[word.lower()]
        if is_alone and str in self.types:
            return Unquoted(word) if len(self.types) > 1 and word else word
        if str in self.items:
            return words
        if self.items and not (is_alone and "," not in word and self._takes_one()):
            return _split(",".join(words), self.types)
        if not is_alone:
            raise SettingsError(f"Give {self.flag} once.")
        return Unquoted(word)

    def _is_yaml(self, word: str) -> bool:
        """Whether it is written as in a config. A name or a code in brackets is not."""
        if word.startswith("[") and self.items:
            return str not in self.items
        if word.startswith("{") and ":" in word:
            return bool(self.values or models(self.types))
        return bool(models(self.types)) and not self.takes_text

    def _pairs(self, words: list[str]) -> dict[str, object]:
        pairs: dict[str, object] = {}
        for word in words:
            name, equals, value = (part.strip() for part in word.partition("="))
            if not equals:
                raise SettingsError(f"{self.flag} takes COLUMN=VALUE, not {word!r}.")
            if name in pairs:
                raise SettingsError(f"{self.flag} names {name!r} twice. Keep one.")
            is_list = parts(self.values, list, tuple)
            pairs[name] = _split(value, self.values) if is_list else Unquoted(value)
        return pairs

    def _takes_one(self) -> bool:
        """Whether a lone value has a meaning of its own, as in `lags: 3`, which the schema says."""
        schema = self.model.model_json_schema(by_alias=False)
        if "$ref" in schema:  # a model that holds itself
            schema = schema["$defs"][self.model.__name__]
        forms = schema["properties"][self.name].get("anyOf", [])
        return any(form.get("type") not in ("array", "null") for form in forms)


def _split(text: str, types: list[Any]) -> list[Unquoted]:
    """A list at its commas. An empty part is dropped, unless it is a pair's open end."""
    has_ends = NoneType in parts(types, tuple)
    return [Unquoted(part.strip()) for part in text.split(",") if part.strip() or has_ends]
