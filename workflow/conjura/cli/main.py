"""The `conjura` command. A command's module is imported only when that command is asked for."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, Group, Parameter

from conjura import __version__
from conjura.core.errors import ConjuraError

# Each module of cli/commands, with its line in `conjura --help`.
COMMANDS = {
    "describe": "Summarise a file's columns, by group.",
    "regress": "Fit a Bayesian regression to a file.",
    "forecast": "Forecast one series or many, with intervals.",
    "impute": "Fill the blanks of a table, and pool a regression.",
    "init": "Start a project, from a sample or from your own file.",
    "run": "Run the workflow on the project in this folder.",
    "verify": "Check that the results still follow from the data.",
    "trace": "Show where a figure or table came from.",
    "pack": "Pack a project and its results into an archive.",
}

EXAMPLES = """\
Examples:
  conjura regress sales.csv "units ~ price + region"
  conjura forecast sales.xlsx --time month --value units --horizon 12
  conjura impute survey.csv --formula "chl ~ age + bmi"
  conjura init my-study --data sales.csv && cd my-study && conjura run
"""


def build_app(chosen: str | None) -> App:
    app = App(
        name="conjura",
        help="Bayesian regression, forecasting and imputation.",
        help_epilogue=None if chosen in COMMANDS else EXAMPLES,
        help_format="plaintext",
        version=__version__,
        group_parameters=Group("Parameters", sort_key=0),
        group_arguments=Group("Arguments", sort_key=-1),
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        function = f"conjura.cli.commands.{name}:{name}"
        # A summary would take the place of the docstring in the chosen command's own help.
        app.command(function, name=name, help=None if name == chosen else summary, sort_key=place)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status, which is the command's value if it has one."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        status = build_app(arguments[0] if arguments else None)(arguments)
        sys.stdout.flush()
    except ConjuraError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("Error: out of memory. Use fewer rows or columns.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes stdout again on its way out, which would fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return int(status or 0)
