"""The tables on a data set's blanks that the imputation and joint studies share."""

import pandas as pd

from conjura.display.digits import count, percent
from conjura.imputation.patterns import missing_counts, missing_totals
from conjura.study.findings import Table


def missing_tables(table: pd.DataFrame) -> dict[str, Table]:
    totals = missing_totals(table)
    complete = totals["complete_rows"]
    return {
        "missing": Table(
            missing_counts(table).reset_index(),
            "The number of missing and present values in each column, and the share missing.",
            f"{count(totals['missing_cells'], 'cell is', 'cells are')} missing in all.",
        ),
        "totals": Table(
            pd.DataFrame({"quantity": list(totals), "value": list(totals.values())}),
            "The rows, those with no blank, and the blank cells.",
            f"Dropping every row with a blank would leave {complete:,} of {len(table):,} "
            f"({percent(complete / len(table))}).",
        ),
    }
