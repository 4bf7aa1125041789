"""The report in Chromium: finding things, enlarging a figure, a phone and paper."""

import numpy as np
import pandas as pd
import pytest

from conjura.display.renderer.style import RC, WIDTH
from tests.workflow.browser import opened
from tests.workflow.folder import Folder

pytestmark = pytest.mark.xdist_group("report")

PHONE = 390
UNDRAWABLE = "\U00030000"  # a character that common fonts lack


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("report") / "project")
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"age": random.uniform(1, 9, 40), "site": ["north", "south"] * 20})
    rows["length"] = 20 + 2 * rows["age"] + random.normal(size=40)
    folder.write("fish.csv", rows.to_csv(index=False))
    fish = {"data": "fish.csv", "labels": {"age": "Age (years)", "length": "Length (cm)"}}
    coin = {"kind": "proportion", "successes": 90, "trials": 100, "prior": {"alpha": 2, "beta": 50}}
    line = {"kind": "regression", "formula": "length ~ age", "figures": ["densities"], "seed": 7}
    folder.configure(
        studies={
            "growth": fish | line | {"title": "How fish grow"},
            "sites": fish | {"kind": "mean", "value": "length", "by": "site"},
            "coin": coin | {"labels": {"proportion": UNDRAWABLE}},
        }
    )
    run = folder.run()
    assert (run.text.count("No font on this machine"), run.text.count("Glyph")) == (1, 0)
    return folder / "results/report.html"


def in_view(locator):
    box = locator.bounding_box()
    return box is not None and 0 <= box["y"] < locator.page.viewport_size["height"]


def test_the_overview_gives_each_answer_and_standing(report):
    with opened(report) as page:
        rows = page.locator("#overview tbody tr")
        assert rows.locator(".standing").all_inner_texts()[1:] == [
            "No warnings",
            "Take care: 1 warning",
        ]
        for row, answer in zip(rows.all(), page.locator("main .answer").all(), strict=True):
            assert answer.inner_text().startswith(row.locator("td").first.inner_text())
        rows.get_by_role("link", name="coin").click()
        assert in_view(page.locator("main .answer").last)
        assert page.inner_text("body").count("No font on this machine") == 1


@pytest.mark.parametrize("width", [1280, PHONE])
def test_the_contents_stay_at_hand_and_reach_every_figure_and_table(report, width):
    with opened(report, width) as page:
        listed = page.locator("#figures a, #tables a").evaluate_all("all => all.map(a => a.hash)")
        exhibits = page.locator("figure").evaluate_all("all => all.map(one => '#' + one.id)")
        assert sorted(listed) == sorted(exhibits)
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        if width == PHONE:
            assert in_view(page.locator(".menu"))
            page.click(".menu")
        assert in_view(page.locator("nav a").first)
        folded = page.locator("#study-1-table-cleaning")
        assert not folded.is_visible()
        page.click("#tables summary")
        page.click("nav a[href='#study-1-table-cleaning']")
        assert in_view(folded)
        assert page.locator("nav").is_visible() == (width != PHONE)
        page.wait_for_selector("nav a[aria-current]:has-text('How fish grow')", state="attached")


@pytest.mark.parametrize("width", [1280, PHONE])
def test_a_figure_enlarges_with_what_it_was_made_from(report, width):
    with opened(report, width) as page:
        small = page.locator("#study-1-figure-densities img")
        small.click()
        assert (
            page.locator("dialog img").bounding_box()["width"]
            > 1.25 * small.bounding_box()["width"]
        )
        facts = page.inner_text("dialog .facts")
        assert all(fact in facts for fact in ("length ~ age", "Priors", "40", "Seed: 7"))
        page.keyboard.press("Escape")
        assert not page.locator("dialog").is_visible()
        page.keyboard.press("Enter")  # the focus is back on the figure
        page.get_by_role("button", name="Close").click()
        assert not page.locator("dialog").is_visible()


def test_on_a_phone_all_text_is_legible_and_nothing_spills(report):
    with opened(report, PHONE) as page:
        page.evaluate("document.querySelectorAll('main details').forEach(d => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
        narrowest = page.evaluate("Math.min(...[...document.images].map(image => image.width))")
        assert RC["xtick.labelsize"] / 72 / WIDTH * narrowest >= 11
        sizes = "all => Math.min(...all.map(one => parseFloat(getComputedStyle(one).fontSize)))"
        assert page.locator("main :is(td, th, p, li, dd)").evaluate_all(sizes) >= 12
        picture = page.locator(".picture").first
        assert picture.evaluate("box => { box.scrollLeft = 999; return box.scrollLeft }") > 250
        picture.click()
        page.check("#fit")
        assert page.locator("dialog img").bounding_box()["width"] <= PHONE


def test_a_term_is_explained_where_it_first_stands_and_on_a_click(report):
    with opened(report) as page:
        first = page.locator(".term[href='#term-credible-interval']").first.bounding_box()
        definition = page.locator(".terms dt", has_text="credible interval")
        assert 0 < definition.bounding_box()["y"] - first["y"] < 500
        term = page.locator("#study-3 .term[href='#term-posterior']").first
        term.click()
        assert "once the data are added" in page.inner_text("#meaning")
        assert in_view(term)


def test_tables_carry_labels_and_downloads_their_studys_name(report):
    with opened(report) as page:
        assert "Age (years)" in page.text_content("#study-1-table-posterior table")
        with page.expect_download() as download:
            page.click("#study-1-figure-densities a[download]")
        assert download.value.suggested_filename == "growth-densities.png"
        file = report.parent / "studies/growth/densities.png"
        assert download.value.path().read_bytes() == file.read_bytes()


BROKEN_WORDS = """headers => headers.flatMap(header => {
  const texts = document.createTreeWalker(header, NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
    const range = new Range();
    range.setStart(texts.currentNode, word.index);
    range.setEnd(texts.currentNode, word.index + word[0].length);
    if (range.getClientRects().length > 1) broken.push(word[0]);
  }
  return broken;
})"""


def test_on_paper_a_wide_table_keeps_its_columns_and_its_words(report):
    with opened(report, 700) as page:
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate("document.documentElement.scrollWidth") <= 700
        assert page.locator("th").evaluate_all(BROKEN_WORDS) == []
        wide = page.locator("figure:has(.on-paper)").first
        printed = wide.locator("th:visible").all_text_contents()
        assert set(printed) == set(wide.locator(".on-screen th").all_text_contents())
