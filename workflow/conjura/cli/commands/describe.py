"""`conjura describe`: the first table of a file, with no project."""

from conjura.cli.options import REPORT_KEYS, Format, read_inputs, reading_options
from conjura.cli.output import print_table
from conjura.cli.settings_options import Given, options_from
from conjura.core.settings import parse
from conjura.description.settings import DescriptionStudy


@reading_options
@options_from(DescriptionStudy, "given", omit={*REPORT_KEYS, "level", "seed"})
def describe(
    file: str,
    *,
    format: Format = None,
    given: Given,
    reading: Given,
) -> None:
    """Summarise each column of a file, by group, with its blanks counted.

    For example:
      conjura describe trial.csv --by arm
      conjura describe trial.csv --by arm --variables age --variables sex --format tex

    Parameters
    ----------
    file
        A table: CSV, Excel, Parquet, Stata, SPSS or R data.
    """
    settings = parse(DescriptionStudy, given | {"data": file})

    from conjura.description import result

    table = result.describe(
        read_inputs(settings, reading)["data"],
        settings.by,
        variables=settings.variables,
        categorical=settings.categorical,
    )
    print_table(table.flat(), format)
