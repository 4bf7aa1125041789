"""Each public name has explicit keywords, which its docstring lists, and an example that runs."""

import doctest
import inspect
import re

import pytest

from conjura import probability
from conjura.probability import frequentist

NAMES = {name: getattr(probability, name) for name in probability.__all__ if name != "frequentist"}
NAMES |= {name: getattr(frequentist, name) for name in frequentist.__all__ if name.islower()}


@pytest.mark.parametrize("name", NAMES)
def test_the_docstring_lists_the_parameters_and_its_example_holds(name):
    text = inspect.getdoc(NAMES[name])
    section = re.split(r"\n\n\w+\n---", text.partition("Parameters\n")[2])[0]
    listed = ", ".join(re.findall(r"^(\w[\w, ]*) : ", section, re.M)).replace(",", "").split()
    assert sorted(listed) == sorted(inspect.signature(NAMES[name]).parameters)
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", [name for name, one in NAMES.items() if inspect.isclass(one)])
def test_no_method_hides_its_keywords(name):
    for method_name, method in inspect.getmembers(
        NAMES[name], lambda x: inspect.isfunction(x) or inspect.ismethod(x)
    ):
        if not method_name.startswith("_"):
            assert "**" not in str(inspect.signature(method)), method_name
