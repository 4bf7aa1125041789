"""The shipped project, by bare `snakemake`: first with no data to be had, then with the mirror."""

import json
import re
import shutil

import pandas as pd
import pytest
import yaml

from conjura.study.outline import sentences
from tests.workflow.browser import opened
from tests.workflow.folder import BIN, CHECKOUT, Folder

pytestmark = pytest.mark.xdist_group("thesis")

FIGURES = ["1.1", "1.2", "1.3", "1.4", "2.1", *(f"3.{n}" for n in range(1, 24))]
ITEMS = {
    *(f"results/thesis/figure-{number}.png" for number in FIGURES),
    *(f"results/thesis/table-{number}.csv" for number in ("1.1", "1.2", "3.1", "3.2", "3.3")),
}


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    clone = Folder(tmp_path_factory.mktemp("clone"), BIN / "snakemake")
    shutil.copy(CHECKOUT / "Snakefile", clone.path)
    for name in ("workflow/rules", "profiles", "config"):
        shutil.copytree(CHECKOUT / name, clone / name)
    return clone, clone.call()


@pytest.fixture(scope="module")
def whole(offline, shared, tmp_path_factory):
    clone = offline[0].copy(tmp_path_factory.mktemp("whole") / "clone")
    clone.call(env={"CONJURA_MIRROR": str(shared / "data")})
    return clone


def test_with_no_network_the_first_chapters_and_the_examples_are_built(offline):
    clone, run = offline
    assert run.written & ITEMS == {item for item in ITEMS if "-3." not in item}
    assert {"engel", "co2", "fertility", "coin"} <= run.studies
    top = (clone / "results/report.html").read_text().split("<nav")[0]
    for text in (run.stderr[-1500:], top):
        assert "data/raw/nhanes.rda" in text
        assert "CONJURA_MIRROR" in text


def test_the_thesis_alone_fails_without_its_data(offline, tmp_path):
    assert (
        "put the file at data/raw/"
        in offline[0].copy(tmp_path / "c").call("thesis", status=1).stderr
    )


def test_no_thesis_study_leaks_into_another_config(offline, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "studies: {mine: {kind: proportion, successes: 1, trials: 2}}"
    )
    plan = offline[0].call("--dry-run", "--configfile", tmp_path / "mine.yaml").text
    assert set(re.findall(r"results/(?:studies|work|thesis)/([^/,\s]+)", plan)) == {"mine"}


def test_all_items_exist_and_a_second_run_does_nothing(whole):
    assert whole.hashes().keys() >= ITEMS
    assert whole.call().written == set()
    Folder(whole.path).call("verify")


def test_the_rule_graph_shows_each_stage(whole):
    rules = set(re.findall(r'label = "(\w+)"', whole.call("--rulegraph").stdout))
    assert rules >= {
        "download",
        "clean",
        "baseline",
        "fit",
        "table",
        "figure",
        "reproduction",
        "report",
    }


def test_every_published_number_is_in_the_table_and_agrees(whole, shared):
    def numbers(node, key=""):
        if isinstance(node, dict):
            return [n for name, value in node.items() for n in numbers(value, name)]
        if isinstance(node, list):
            return [n for value in node for n in numbers(value, key)]
        is_no_estimate = key in ("mc_error", "n_eff", "rhat", "bulk_ess", "tail_ess", "lags")
        return [] if is_no_estimate or isinstance(node, str) else [node]

    printed = json.loads((shared / "thesis/published.json").read_text())
    del printed["nhanes"]["joint_model_brms_2_23"]
    groups = [g for key in ("calories", "melbourne", "nhanes") for g in printed[key].values()]
    table = pd.read_csv(whole / "results/thesis/reproduction.csv", converters={"published": float})
    assert set(table["published"]) == set(numbers([group["values"] for group in groups]))
    assert ((table["recomputed"] - table["published"]).abs() <= table["tolerance"]).all()
    assert table["agrees"].all()


def test_one_changed_prior_reruns_one_study_and_a_disagreement_fails(whole, tmp_path):
    clone = whole.copy(tmp_path / "clone")
    config = (clone / "config/config.yaml").read_text()
    before, after = config.split("koehrsen_500:")
    clone.write("config/config.yaml", f"{before}koehrsen_500:{after.replace('sd: 10', 'sd: 1', 1)}")
    run = clone.call("thesis", status=1)
    assert run.studies == {"koehrsen_500"}
    assert "published values disagree" in run.stderr
    table = pd.read_csv(clone / "results/thesis/reproduction.csv")
    assert set(table["study"][~table["agrees"]]) == {"koehrsen_500"}


@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_reads_well_in_a_browser(whole, tmp_path, width):
    shutil.copy(whole / "results/report.html", tmp_path)
    with opened(tmp_path / "report.html", width) as page:
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(i => i.alt.length > 15 && i.naturalWidth)")
        anchors = page.evaluate("[...document.querySelectorAll('[id]')].map(e => e.id)")
        links = page.evaluate("[...document.querySelectorAll('a[href^=\"#\"]')].map(a => a.hash)")
        assert len(anchors) == len(set(anchors))
        assert {link[1:] for link in links} <= set(anchors)
        assert page.locator("figure").count() == page.locator("figure a[download]").count()
        text = page.inner_text("main")
        assert not re.search(r"\bnan\b|\bNone\b|\\[a-z]+\{", text)
        for study, item in (("calories_500", "figure-3.4.png"), ("melbourne", "table-3.2.csv")):
            with page.expect_download() as download:
                page.click(f"a[download='{study}-{item}']")
            assert (
                download.value.path().read_bytes()
                == (whole / f"results/thesis/{item}").read_bytes()
            )


def test_the_report_prints_whole_and_within_the_page(whole):
    with opened(whole / "results/report.html", 700) as page:
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate("[...document.images].every(image => image.checkVisibility())")
        assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_the_report_is_small_and_shows_each_study_once(whole):
    assert (whole / "results/report.html").stat().st_size < 9_400_000 / 2
    studies = yaml.safe_load((whole / "config/config.yaml").read_text())["studies"]
    with opened(whole / "results/report.html") as page:
        assert page.locator("main .answer").count() == len(studies)
        assert page.locator("#overview tbody tr").count() == len(studies)
        assert page.locator("[id='figure-3.3'] img").count() == 0
        assert "Duration (min)" in page.inner_text("[id='figure-3.3'] table")
        for study in page.locator(".study").all():
            said = sentences(" ".join(study.locator(".answer, .reading").all_text_contents()))
            assert len(said) == len(set(said))


def test_each_published_value_leads_to_its_source_and_to_ours(whole):
    with opened(whole / "results/report.html") as page:
        assert "other rows than Figures 3.3 to 3.10" in page.inner_text("#reproduction")
        rows = page.locator("#reproduction-table .scroll tbody tr")
        links = rows.evaluate_all(
            "rows => rows.map(r => [...r.querySelectorAll('a')].map(a => a.getAttribute('href')))"
        )
        assert all(row[0].startswith("https://") and row[1].startswith("#") for row in links)
        row = rows.filter(has_text="first 500 below 300: slope sd")
        source, ours, figure = row.get_by_role("link").all()
        assert "WillKoehrsen" in source.get_attribute("href")
        assert figure.inner_text() == "Figure 3.3"
        ours.click()
        assert "7.35" in page.inner_text(":target")
        assert page.locator(".sources a[href^='https://raw.githubusercontent.com/']").count() >= 4


def test_snakemakes_own_report_works(whole, tmp_path):
    whole.call("results/thesis/figure-3.4.png", "--report", tmp_path / "report.zip")
    assert (tmp_path / "report.zip").stat().st_size > 10_000
