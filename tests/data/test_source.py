import pytest

from conjura import ConjuraError
from conjura.core.settings import parse
from conjura.data.settings import Source, resolve

SUM = "0" * 64


def datasets(**given):
    return {name: parse(Source, source) for name, source in given.items()}


def test_a_resolved_source_holds_its_whole_recipe():
    known = datasets(
        a={"path": "a.csv", "na": -9, "steps": [{"join": {"data": "b", True: "id"}}]},
        b={"url": "https://example.org/x/b%20c.csv?raw=1", "sha256": SUM},
    )
    source = resolve(parse(Source, {"dataset": "a", "na": [-8], "steps": [{"first": 5}]}), known)
    assert (source.dataset, source.na) == (None, ["-9", "-8"])
    assert [step.name for step in source.steps] == ["join", "first"]
    assert [leaf.file() for leaf in source.origins()] == ["a.csv", "data/raw/b c.csv"]
    assert parse(Source, source.model_dump(mode="json")) == source


def test_unknown_and_circular_names():
    known = datasets(
        sales={"dataset": "costs"},
        costs={"path": "c.csv", "steps": [{"join": {"data": "sales", "on": "id"}}]},
    )
    with pytest.raises(ConjuraError, match="Did you mean 'sales'"):
        resolve("sale", known)
    with pytest.raises(ConjuraError, match="sales → costs → sales"):
        resolve("sales", known)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "exactly one of"),
        ({"path": "a.csv", "example": "engel"}, "exactly one of"),
        ({"url": "https://example.org/a.csv"}, "needs its sha256"),
        ({"url": "https://example.org/..%2Fa.csv", "sha256": SUM}, "cannot name a file"),
        ({"url": "https://example.org/a", "sha256": SUM, "file": "../a"}, "cannot name a file"),
        ({"example": "engle"}, "Did you mean 'engel'"),
        ({"path": "a.csv", "steps": [{"filtre": "x"}]}, r"steps\.0\.filtre.*'filter'"),
        ({"path": "a.csv", "steps": [{"first": 1, "select": "x"}]}, "exactly one of the keys"),
        (
            {"path": "a.csv", "steps": [{"derive": {"y": "open('f')"}}]},
            r"derive\.y.*not an allowed",
        ),
    ],
)
def test_faults_are_found_without_the_data(given, message):
    with pytest.raises(ConjuraError, match=message):
        parse(Source, given)
