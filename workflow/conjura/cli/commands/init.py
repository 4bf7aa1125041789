"""`conjura init`: a new project that runs as it is."""

import filecmp
import shlex
import shutil
from pathlib import Path

import yaml

from conjura.cli.options import reading_options, source
from conjura.cli.output import note, warn
from conjura.cli.settings_options import Given
from conjura.core.errors import SettingsError, listing
from conjura.core.files import write_file, writing
from conjura.pipeline.layout import CONFIG, workflow_home

_STARTER = Path(__file__).parents[1] / "starter"
_SCHEMA_LINE = "# yaml-language-server: $schema=schema.json\n"
_IGNORED = ".snakemake/\ndata/raw/\nlogs/\nresults/\n"
_GOING_ON = (
    "To go on, complete the study at the end of the config, or have one drafted in a new folder "
    "with --response COLUMN."
)

# A doubt's own message quotes a cell, and the config goes into a deposit.
_IN_DOUBT = "# A study that uses a column in doubt stops, and says what to add to `table` below."

_Files = dict[str, str | Path]
"""By path within the project: its text, or a file to copy."""


@reading_options
def init(
    folder: Path,
    /,
    *,
    data: Path | None = None,
    response: str | None = None,
    thesis: bool = False,
    reading: Given,
) -> None:
    """Start a project that runs as it is. No file of yours is overwritten.

    For example:
      conjura init my-study
      conjura init my-study --data sales.xlsx --response units --na -999
      conjura init thesis --thesis

    Parameters
    ----------
    folder
        The project's folder, which is made if need be.
    data
        Copy this file in and draft studies that fit its columns, in place of the sample.
    response
        The column to explain or forecast. Without it, the draft is a description unless the
        response is clear.
    thesis
        Write the project that rebuilds the thesis.
    """
    if data and thesis:
        raise SettingsError("Give --data or --thesis, not both.")
    if (reading or response is not None) and not data:
        raise SettingsError("--response and the options for reading a file need --data FILE.")
    if data:
        files = _own_data(data, response, reading)
    elif thesis:
        files = _thesis()
    else:
        files = _sample()
    files[CONFIG] = _SCHEMA_LINE + str(files[CONFIG]).removeprefix(_SCHEMA_LINE)
    files["config/schema.json"] = workflow_home() / "config/schema.json"
    if not (folder / ".gitignore").exists():
        files[".gitignore"] = _IGNORED
    _write(folder, files)
    enter = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    note(f"Wrote {folder / CONFIG}. Next: {enter}conjura run")


def _write(folder: Path, files: _Files) -> None:
    present = [name for name in files if (folder / name).exists() or (folder / name).is_symlink()]
    if clashes := [name for name in present if not _is_same(folder / name, files[name])]:
        raise SettingsError(
            f"{folder} already has {listing(clashes)}, so nothing was written. "
            "Choose another folder, or move those away."
        )
    for name, content in files.items():
        if name in present:
            continue
        if isinstance(content, str):
            write_file(folder / name, content)
        else:
            with writing(folder / name) as scratch:
                shutil.copyfile(content, scratch)


def _is_same(path: Path, content: str | Path) -> bool:
    if isinstance(content, Path):
        return path.is_file() and filecmp.cmp(path, content, shallow=False)
    return path.is_file() and path.read_bytes() == content.encode()


def _thesis() -> _Files:
    home = workflow_home()
    shipped = (path for path in sorted((home / "config").rglob("*")) if path.is_file())
    files: _Files = {path.relative_to(home).as_posix(): path for path in shipped}
    return files | {CONFIG: (home / CONFIG).read_text("utf-8")}


def _sample() -> _Files:
    from conjura.data.examples import read_example
    from conjura.display.tables import csv_text

    years = {str(year): f"y{year}" for year in range(1960, 2011, 10)}
    names = {"Country Name": "country", **years}
    births = read_example("fertility").dropna(subset=list(years), how="all")
    tables = {name: read_example(name) for name in ("engel", "grunfeld", "co2")}
    tables["fertility"] = births[list(names)].rename(columns=names).round(3)
    return {
        CONFIG: (_STARTER / "sample.yaml").read_text("utf-8"),
        "data/README.md": _STARTER / "sample.md",
        **{f"data/{name}.csv": csv_text(table) for name, table in tables.items()},
    }


def _own_data(file: Path, response: str | None, reading: Given) -> _Files:
    from conjura.cli.drafting.draft import draft

    found = draft(source(file, reading), response)
    for caution in found.cautions:
        warn(caution)
    note(found.account)
    if found.next_study:
        note(_GOING_ON)
    path = f"data/{file.name}"
    lines = [
        "# A draft from the file's columns: change it to ask your own question.",
        f"# {found.account}",
        "# Run `conjura run` in this project's folder, then open results/report.html.",
        *("#", "# The columns:", *(f"#   {line}" for line in found.columns)),
        *(["#", _IN_DOUBT] if found.cautions else []),
        f"\ntitle: {_yaml(file.stem)}",
        "\ndatasets:\n  table:",
        *_entries({"path": path, **found.reading}),
        '    # credit: "Who made the data"',
        "    # steps:                       # cleaning, done in order and listed in the report",
        '    #   - filter: "x > 0"',
        "\nstudies:",
    ]
    for name, settings in found.studies.items():
        lines += [f"  {name}:", *_entries(settings), ""]
    if found.next_study:
        lines += [
            "  # To go on, put your columns in place of the capitals, and uncomment the lines.",
            "  # model:",
            *(f"  # {line[2:]}" for line in _entries(found.next_study)),
            "",
        ]
    return {CONFIG: "\n".join(lines), path: file}


def _entries(settings: dict[str, object]) -> list[str]:
    return [f"    {key}: {_yaml(value)}" for key, value in settings.items()]


def _yaml(value: object) -> str:
    """On one line, and quoted wherever YAML would read it as something else."""
    flow = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=float("inf")
    )
    return flow.strip()[1:-1]
