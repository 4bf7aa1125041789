"""A description as a study. It fits nothing."""

from conjura.description import result
from conjura.description.settings import DescriptionStudy
from conjura.display.digits import count
from conjura.study.findings import Findings, Table
from conjura.study.job import Job

_NAMED_GROUPS = 4


def describe(job: Job[DescriptionStudy]) -> Findings:
    settings = job.settings
    table = result.describe(
        job.data,
        settings.by,
        variables=settings.variables,
        categorical=settings.categorical,
        labels=settings.labels,
    )
    numbers = table.numbers
    groups = numbers[numbers["variable"] == ""].set_index("group")["count"].iloc[:-1]
    blanks = numbers.dropna(subset="blank").groupby("variable", sort=False)["blank"].last()
    answer = f"This describes {count(len(blanks), 'column')} of {count(len(job.data), 'row')}"
    if settings.by:
        answer += f", in {count(len(groups), 'group')} by {_label(settings, settings.by)}"
    if 1 < len(groups) <= _NAMED_GROUPS:
        answer += f" ({'; '.join(f'{name}: {rows:,}' for name, rows in groups.items())})"
    if blanks.any():
        most = f"{_label(settings, str(blanks.idxmax()))} has the most ({blanks.max():,})"
        reading = f"Blanks are in {count(int((blanks > 0).sum()), 'column')}; {most}."
    else:
        reading = "No value is blank."
    tables = {
        "description": Table(table.flat(), f"Each column summarised. {table.note}".strip()),
        "statistics": Table(numbers, "The same statistics, not rounded, with one in each cell."),
    }
    return Findings(
        f"{answer}. {reading}",
        tables,
        used=list(blanks.index),
        trust="These are plain counts and averages of the rows. No model is fitted.",
    )


def _label(settings: DescriptionStudy, column: str) -> str:
    return settings.labels.get(column, column)
