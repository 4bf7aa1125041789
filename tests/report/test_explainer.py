import re

import pytest

from conjura.report.explainer import Explainer
from conjura.report.glossary import GLOSSARY
from conjura.study.outline import sentences


def names(entries):
    return [entry.name for entry in entries]


@pytest.mark.parametrize("entry", GLOSSARY, ids=lambda entry: entry.name)
def test_each_term_is_found_by_its_own_name(entry):
    terms = Explainer()
    terms.mark(f"A {entry.name}.")
    assert terms.due() == [entry]
    assert re.compile(entry.pattern).groups == 0  # the explainer counts groups


def test_a_term_is_defined_once_and_linked_once_in_each_study():
    terms = Explainer()
    assert terms.mark("CRPS <b> crps").count("<a ") == 1
    assert names(terms.due()) == ["CRPS"]
    terms.begin()
    assert terms.mark("<i>CRPS") == '&lt;i&gt;<a class="term" href="#term-crps">CRPS</a>'
    assert terms.due() == []


def test_a_definition_in_a_fold_is_given_again_in_sight():
    terms, given = Explainer(), []
    for folded in (True, True, False, False, True):
        terms.begin()
        terms.mark("its fmi")
        given.append(names(terms.due(folded)))
    assert given == [["fmi"], [], ["fmi"], [], []]


def test_parts_of_other_words_are_left_alone():
    text = "Priority models flag the less used 'mode' of bs(x, df=4)."
    assert "<a" not in Explainer().mark(text)


def test_sentences_end_at_no_decimal_point_initial_or_bracket():
    first = "Dr J. Roe's dose (approx. 2 mg) adds 0.5 at 20 °C."
    assert sentences(f"{first} It holds.") == [first, "It holds."]


def test_the_datas_own_words_are_not_terms():
    terms = Explainer()
    terms.begin(["prior convictions", "mode"])
    marked = terms.mark("Prior convictions vary by mode in SD, under this prior.")
    assert re.findall("<a .*?>(.*?)</a>.", marked) == ["prior"]
    assert marked.startswith("Prior convictions vary by mode in SD")
