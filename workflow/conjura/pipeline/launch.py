"""The command line that runs the packaged workflow on the project in the current folder."""

import os
import sys
from collections.abc import Sequence
from itertools import takewhile

from conjura.core.errors import SettingsError
from conjura.pipeline.home import workflow_home

# A project may be someone else's: neither its Python files nor its profiles, which Snakemake
# would evaluate as templates, are ever picked up.
_SAFE = {"PYTHONSAFEPATH": "1"}


def snakemake_command(arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The program with its arguments, and its environment."""
    home = workflow_home()
    given = list(arguments)
    for place, argument in enumerate(given):
        option, _, value = argument.partition("=")
        following = list(takewhile(lambda word: not word.startswith("-"), given[place + 1 :]))
        if option.startswith("--config") or option == "-C":
            _check_config(option, [value] if value else following)
        if argument == "--profile" and following[:1] == ["slurm"]:
            given[place + 1] = str(home / "profiles" / "slurm")
    own = [f"--snakefile={home / 'Snakefile'}", f"--workflow-profile={home / 'profiles/default'}"]
    return [sys.executable, "-m", "snakemake", *own, *given], os.environ | _SAFE


def _check_config(option: str, values: list[str]) -> None:
    """Snakemake reads these first, and would run a template or expand aliases without limit."""
    from conjura.pipeline.config.project import read_config, read_overrides

    if not option.startswith("--configf"):
        read_overrides(values)
        return
    for file in values:
        if "__use_yte__" in read_config(file):
            raise SettingsError(
                f"{file}: __use_yte__: unknown key. A config is data, not a template."
            )
