"""Read YAML as plain data, whose scalars have the types that the settings give them."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from conjura.core.errors import SettingsError
from conjura.pipeline.config.typed import Unquoted, typed

MOST_DEPTH = 50
MOST_REPEATED = 100_000  # values that aliases stand for, in all


class _Loader(yaml.CSafeLoader):
    """Guesses no types, and refuses a repeated key, of which YAML would keep the last."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _fault(f"the key {key.value!r} is given twice", key)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), ["<"])
_Loader.add_implicit_resolver("!unquoted", re.compile(""), None)
_Loader.add_constructor("!unquoted", lambda _, node: Unquoted(node.value))


def read_yaml(path: str | Path, annotation: Any = Any) -> dict[str, Any]:
    """A file of keys and values, for the settings of type `annotation`."""
    try:
        text = Path(path).read_bytes()
    except OSError as error:
        raise SettingsError(
            f"Cannot read {path}: {error.strerror}. "
            "Run this in a project's folder, or make one with `conjura init DIR`."
        ) from None
    content = typed(untyped_yaml(text, str(path)), annotation)
    if not isinstance(content, dict):
        raise SettingsError(f"{path} must hold keys and values, such as `studies: ...`.")
    return content


def untyped_yaml(text: str | bytes, where: str) -> Any:
    """Lists and mappings of text, in which what had no quotes is `Unquoted`."""
    try:
        _refuse_expansion(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{where}{line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:  # as from `!!bool x`
        raise SettingsError(f"{where} is not YAML in UTF-8: {error}") from None


def _refuse_expansion(text: str | bytes) -> None:
    """Stop at what would make a short text into a huge value, before anything is built."""
    within: list[tuple[str | None, int]] = []  # each open collection's anchor and first value
    sizes: dict[str | None, int] = {}
    holding_aliases: set[str | None] = set()
    values = repeated = 0
    for event in yaml.parse(text, _Loader):
        values += isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.CollectionStartEvent):
            within.append((event.anchor, values))
            if len(within) > MOST_DEPTH:
                raise _fault(f"lists and mappings are nested over {MOST_DEPTH} deep", event)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, first = within.pop()
            sizes[anchor] = values - first
        elif isinstance(event, yaml.AliasEvent):
            holding_aliases.update(anchor for anchor, _ in within)
            if event.anchor in holding_aliases:
                raise _fault(f"the alias *{event.anchor} repeats a part that holds an alias", event)
            if (repeated := repeated + sizes.get(event.anchor, 0)) > MOST_REPEATED:
                raise _fault(f"aliases repeat over {MOST_REPEATED:,} values", event)


def _fault(problem: str, place: yaml.Node | yaml.Event) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)  # type: ignore[arg-type]
