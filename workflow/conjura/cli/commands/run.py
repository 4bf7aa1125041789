"""`conjura run`."""

from typing import Annotated

from cyclopts import Parameter

from conjura.pipeline.launch import launch


def run(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
    """Run the installed workflow on the project in this folder.

    It shows its progress, and ends with each study's answer. Snakemake's account of each step
    goes to logs/snakemake.log, and --verbose prints it too.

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
    launch(arguments)
