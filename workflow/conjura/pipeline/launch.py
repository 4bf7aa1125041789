"""Start the packaged workflow on the project in the current folder."""

import getpass
import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from platformdirs import user_cache_path

from conjura.core.errors import ConjuraError, SettingsError
from conjura.pipeline import layout
from conjura.pipeline.config.project import read_config, read_overrides

# A project may be someone else's: neither its Python files nor its profiles, which Snakemake
# would evaluate as templates, are ever picked up.
_SAFE = {"PYTHONSAFEPATH": "1"}
_NOT_HERE = {"-d", "--directory", "-h", "--help", "-v", "--version"}


def launch(arguments: Sequence[str]) -> None:
    """Hand this process to Snakemake, which ends it. Any signal thus reaches the run itself."""
    if _NOT_HERE.isdisjoint(argument.partition("=")[0] for argument in arguments):
        _require_writable_project()
    given = snakemake_arguments(arguments)
    os.environ.update(snakemake_environment(Path.cwd()))
    from conjura.pipeline.running.adapter import main  # loads Snakemake, so after the variables

    main(given)


def snakemake_arguments(arguments: Sequence[str]) -> list[str]:
    """Ours, and then the user's. A later profile overrides an earlier one, so ours goes first."""
    home = layout.workflow_home()
    given, profiles = list(arguments), [str(home / "profiles" / "default")]
    if not any(argument.startswith("--prof") for argument in given):
        inherited = os.environ.get("SNAKEMAKE_PROFILE", "")
        if inherited not in ("", "none"):
            profiles.append(inherited)
    for place, argument in enumerate(given):
        option, _, value = argument.partition("=")
        following = list(takewhile(lambda word: not word.startswith("-"), given[place + 1 :]))
        if option.startswith("--config") or option == "-C":
            _check_config(option, [value] if value else following)
        name = value or "".join(following[:1])
        if option == "--profile" and name in ("slurm", "none"):
            shipped = home / "profiles" / name.replace("none", "default")
            if value:
                given[place] = f"--profile={shipped}"
            else:
                given[place + 1] = str(shipped)
    own = [f"--snakefile={home / 'Snakefile'}", "--workflow-profile=none"]
    return [*own, *(f"--profile={profile}" for profile in profiles), *given]


def snakemake_environment(project: Path) -> dict[str, str]:
    """The variables to add. With no home to write to, caches are kept in the project."""
    added, cache = dict(_SAFE), str(project / layout.CACHE)
    # A container's user may have neither a name nor a home, and Snakemake asks for both.
    try:
        getpass.getuser()
    except (KeyError, OSError):
        added["USER"] = "unknown"
    try:
        Path.home()
    except RuntimeError:
        return added | {"HOME": cache}
    if not _can_write(user_cache_path("snakemake")):
        added |= {"XDG_CACHE_HOME": cache, "MPLCONFIGDIR": os.getenv("MPLCONFIGDIR", cache)}
    return added


def _require_writable_project() -> None:
    for folder in (".snakemake", "logs", "results"):
        if not _can_write(Path(folder).absolute()):
            raise ConjuraError(
                f"Cannot write to {folder}/ in this folder. Copy the project to a folder of your "
                "own, and run it there. `conjura verify` and `conjura trace` work where it is."
            )


def _can_write(folder: Path) -> bool:
    """Whether the folder takes a new file, or could be made. Only a trial can tell."""
    try:
        nearest = next(path for path in [folder, *folder.parents] if path.exists())
        (trial := nearest / f".conjura-{os.getpid()}").touch()
        trial.unlink()
    except OSError:
        return False
    return True


def _check_config(option: str, values: list[str]) -> None:
    """Snakemake reads these first, and would run a template or expand aliases without limit."""
    if not option.startswith("--configf"):
        read_overrides(values)
        return
    for file in values:
        if "__use_yte__" in read_config(file):
            raise SettingsError(
                f"{file}: __use_yte__: unknown key. A config is data, not a template."
            )
