import csv

import pandas as pd

from tests.workflow.browser import opened

MARKUP = "<img src=x onerror=alert(1)> $\\bad{$"
SPREADSHEET = "=1+cmd|' /C calc'!A0"


def test_names_and_cells_stay_text_in_the_report_and_the_tables(folder):
    rows = pd.DataFrame(
        {MARKUP: [1, 3, 2, 6, 9, 7], "site": [SPREADSHEET, "</table><script>x</script>"] * 3}
    )
    folder.write("rows.csv", rows.to_csv(index=False))
    study = {"kind": "mean", "data": "rows.csv", "value": MARKUP, "by": "site", "title": MARKUP}
    folder.configure(title="</title><script>x</script>", studies={"odd": study})
    folder.run()
    with (folder / "results/studies/odd/posterior.csv").open() as table:
        cells = [cell for row in csv.reader(table) for cell in row]
    assert any(SPREADSHEET in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    with opened(folder / "results/report.html") as page:
        assert page.inner_text(".study h3") == MARKUP
        assert page.locator("script").count() == 1
        assert "</table><script>x</script>" in page.inner_text(".study table")
