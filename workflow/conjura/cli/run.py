"""`conjura run`."""

import os
import re
import sys
from typing import Annotated

from cyclopts import Parameter

from conjura.pipeline.launch import snakemake_command

_DRY_RUN = re.compile(r"--dry-?run|-[a-zA-Z]*n[a-zA-Z]*")


def run(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
    """Run the installed workflow on the project in this folder.

    For example:
      conjura run
      conjura run --dry-run
      conjura run results/studies/demand/coefficients.pdf
      conjura run --profile slurm

    Parameters
    ----------
    arguments
        Targets and options, passed to Snakemake as they are.
    """
    # A terminal shows the progress; a log and a dry run also give each job's files and reason.
    is_brief = sys.stderr.isatty() and not any(map(_DRY_RUN.fullmatch, arguments))
    command, environment = snakemake_command(arguments, is_brief=is_brief)
    os.execve(command[0], command, environment)
