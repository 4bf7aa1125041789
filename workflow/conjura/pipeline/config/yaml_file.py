"""Read a YAML file as plain data."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from conjura.core.errors import SettingsError


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# PyYAML follows YAML 1.1, in which 1e9 is text, and would then pass for the name of a column.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d{1,3}$"), list("-+0123456789")
)


def read_yaml(path: str | Path) -> dict[str, Any]:
    try:
        content = yaml.load(Path(path).read_bytes(), _Loader)
    except OSError as error:
        raise SettingsError(
            f"Cannot read {path}: {error.strerror}. "
            "Run this in a project's folder, or make one with `conjura init DIR`."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SettingsError(f"{path}{line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise SettingsError(f"{path} is not YAML in UTF-8: {error}") from None
    if not isinstance(content, dict):
        raise SettingsError(f"{path} must hold keys and values, such as `studies: ...`.")
    return content
