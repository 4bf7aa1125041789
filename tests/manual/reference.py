"""The API reference, as Markdown made from the signatures and docstrings of the public names."""

import functools
import inspect
import pydoc
import re
from types import FunctionType

import docstring_parser

import conjura as cj
from tests.workflow.folder import CHECKOUT

FOLDER = CHECKOUT / "docs/api"
SOURCE = "`make docs` writes this page from the docstrings, which `help()` also shows."
RESULTS = """
regression.result.fit.Fit
regression.result.loo.Loo
forecasting.result.outlook.Outlook
forecasting.result.autoregression.Autoregression
forecasting.result.backtest.Backtest
imputation.result.imputation.Imputation
imputation.result.imputer.Imputer
imputation.result.imputer.Completions
imputation.result.pooled.PooledRegression
imputation.result.pooled.PooledFit
imputation.result.pooling.Pooled
imputation.result.sensitivity.Sensitivity
imputation.joint.result.JointFit
foundations.classification.result.Classification
display.paper_table.PaperTable
"""
PROPERTIES = (property, functools.cached_property)
METHODS = (classmethod, staticmethod, FunctionType)


def pages():
    """The text of each page, by its path."""
    results = [pydoc.locate(f"conjura.{path}") for path in RESULTS.split()]
    functions = {name: one for name, one in public(cj, "cj.").items() if one not in results}
    probability = public(cj.probability, "") | public(cj.probability.frequentist, "frequentist.")
    return {
        FOLDER / "functions.md": page(
            "Functions",
            "These follow `import conjura as cj`. See also the [results](results.md) that they "
            "return, and\n[`conjura.probability`](probability.md).",
            functions,
        ),
        FOLDER / "results.md": page(
            "Results",
            "The [functions](functions.md) return these objects. You need not make one yourself.",
            {one.__name__: one for one in results},
            are_made=False,
        ),
        FOLDER / "probability.md": page(
            "Probability",
            "Import these from `conjura.probability`. [Foundations](../foundations.md) shows them "
            "in use.",
            probability,
        ),
    }


def public(module, prefix):
    members = {prefix + name: getattr(module, name) for name in sorted(module.__all__)}
    return {name: one for name, one in members.items() if not inspect.ismodule(one)}


def page(title, opening, objects, are_made=True):
    contents = {link(name): summary(one) for name, one in objects.items()}
    parts = [f"# API: {title}", f"{opening}\n{SOURCE}", table("name", contents)]
    described = {}
    for name, one in objects.items():
        is_called = are_made and not (inspect.isclass(one) and issubclass(one, Exception))
        parts += [f"## {name}", *([call(name, one)] if is_called else []), *description(one)]
        if inspect.isclass(one):
            parts += members(name, one, described)
    return "\n\n".join(filter(None, parts)) + "\n"


def members(owner, kind, described):
    """A class's attributes and methods. One that `described` holds gets a link, and no text."""
    attributes, methods, shared = {}, [], []
    for name in dir(kind):
        home = next(base for base in kind.__mro__ if name in vars(base))
        member = vars(home)[name]
        is_ours = home.__module__.startswith("conjura.") and not name.startswith("_")
        if not is_ours or not isinstance(member, PROPERTIES + METHODS):
            continue
        found, full = getattr(kind, name), f"{owner}.{name}"
        if isinstance(member, PROPERTIES):
            if inspect.getdoc(found):
                attributes[f"`{name}`"] = inspect.getdoc(found)
        elif (home, name) in described:
            shared.append(link(described[home, name], name))
        elif inspect.getdoc(found):
            described[home, name] = full
            methods += [f"### {full}", call(name, found), *description(found)]
    also = f"It shares these methods with a class above: {', '.join(shared)}."
    return [table("attribute", attributes), shared and also, *methods]


def call(name, function):
    """The signature without its annotations, which the description gives in words."""
    arguments = [
        argument.replace(annotation=argument.empty)
        for argument in inspect.signature(function).parameters.values()
        if argument.name != "self"
    ]
    shown = re.sub(r"<(?:function|class) '?(\w+)[^>]*>", r"\1", str(inspect.Signature(arguments)))
    return f"`{name}{shown}`"


def description(one):
    text, _, examples = (inspect.getdoc(one) or "").partition("\nExamples\n--------\n")
    parsed = docstring_parser.parse(text, docstring_parser.Style.NUMPYDOC)
    parts = [(parsed.description or "").strip()]
    for section, heading in {"param": "parameter", "attribute": "attribute"}.items():
        rows = {
            f"`{item.arg_name}`" + f" ({item.type_name})" * bool(item.type_name): item.description
            for item in parsed.params
            if item.args[0] == section
        }
        parts.append(table(heading, rows))
    if fields := getattr(one, "model_fields", None):
        parts.append(table("key", {f"`{key}`": field.description for key, field in fields.items()}))
    for item in parsed.meta:
        if item not in parsed.params:
            kind = getattr(item, "type_name", None)
            words = [f"**{item.args[0].capitalize()}**", kind and f"`{kind}`.", item.description]
            parts.append(" ".join(filter(None, words)))
    parts.append(examples and f"```pycon\n{examples}\n```")
    return parts


def summary(one):
    return inspect.getdoc(one).partition("\n\n")[0]


def link(heading, text=None):
    anchor = re.sub(r"\W", "", heading).lower()
    return f"[`{text or heading}`](#{anchor})"


def table(heading, meanings):
    rows = [f"| {cell(name)} | {cell(meaning)} |" for name, meaning in meanings.items()]
    return rows and "\n".join([f"| {heading} | meaning |", "| --- | --- |", *rows])


def cell(text):
    return " ".join((text or "").split()).replace("|", r"\|")
