"""How the objects of the lower layers show themselves: a table, and figures."""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd

from conjura.core.arrays import Floats
from conjura.display.chart import Chart
from conjura.display.displayed import Charts, Displayed
from conjura.imputation.charts.imputed import estimates_chart
from conjura.imputation.pooling import JointTest, Pooled
from conjura.probability.charts import distributions as charts
from conjura.probability.charts.gallery import Plane, plane_chart
from conjura.probability.classifiers.classifier import Classifier
from conjura.probability.conjugate.dirichlet import Dirichlet, DirichletMultinomial, Multinomial
from conjura.probability.conjugate.gamma import Gamma
from conjura.probability.conjugate.gaussian import Gaussian
from conjura.probability.conjugate.normal import Normal, NormalGamma
from conjura.probability.conjugate.wishart import MultivariateT, NormalWishart, Wishart
from conjura.probability.distributions.distribution import Distribution
from conjura.probability.distributions.families import Binomial
from conjura.probability.distributions.transforms import TransformedVector
from conjura.probability.frequentist import Estimate, Variance

_LEVEL = 0.95
_DRAWS = 2000
_COLUMNS = ["mean", "sd", "median", "lower", "upper"]
_LIMITS = "lower and upper hold 95% of the probability"
_LONGEST_NAME = 70


@dataclass(frozen=True, repr=False)
class View(Displayed):
    heading: str
    table: Callable[[], pd.DataFrame]
    charts: Charts

    def _overview(self) -> tuple[str, pd.DataFrame]:
        return self.heading, self.table()

    def _charts(self) -> Charts:
        return self.charts


@singledispatch
def view_of(shown: Any) -> View:
    """By default, that of a distribution of several numbers: their marginals, and draws."""
    marginals = _marginals(shown)
    figures = {"marginals": lambda: charts.marginals_chart(marginals)}
    if len(marginals) > 1:
        figures["draws"] = lambda: _plane(_draws(shown), list(marginals))
    heading = f"{type(shown).__name__}, by its marginals; {_LIMITS}"
    return View(heading, lambda: _summary(marginals), figures)


@view_of.register
def _one_number(shown: Distribution) -> View:
    name = _short_name(shown)
    figures = {
        "density": lambda: charts.density_chart(shown, _LEVEL, name),
        "cumulative": lambda: charts.cumulative_chart(shown, name),
    }
    return View(f"{name}; {_LIMITS}", lambda: _summary({"": shown}), figures)


@view_of.register
def _transformed(shown: TransformedVector) -> View:
    draws = np.reshape(shown.rvs(_DRAWS, 0), (_DRAWS, -1))
    names = [f"y[{at}]" for at in range(draws.shape[1])]
    quantiles = np.quantile(draws, [0.5, (1 - _LEVEL) / 2, (1 + _LEVEL) / 2], axis=0)
    table = pd.DataFrame(np.c_[draws.mean(0), draws.std(0), quantiles.T], names, _COLUMNS)
    figures = {"marginals": lambda: charts.histograms_chart(dict(zip(names, draws.T, strict=True)))}
    if len(names) > 1:
        figures["draws"] = lambda: _plane(draws, names)
    return View(f"TransformedVector, from {_DRAWS:,} draws; {_LIMITS}", lambda: table, figures)


@view_of.register
def _classifier(shown: Classifier) -> View:
    figures = {"predictors": lambda: charts.predictors_chart(shown.predictives(), shown.classes)}
    return View(shown.heading(), shown.summary if shown.is_fitted else pd.DataFrame, figures)


@view_of.register
def _frequentist(shown: Estimate | Variance) -> View:
    name, centre = (
        (f"Estimate by {shown.method}", shown.estimate)
        if isinstance(shown, Estimate)
        else ("Variance", shown.unbiased)
    )
    figures = {"interval": lambda: charts.interval_chart(name, centre, shown.lower, shown.upper)}
    table = pd.DataFrame([asdict(shown)], [""]).drop(columns="method", errors="ignore")
    return View(f"{name}, with its confidence interval", lambda: table, figures)


@view_of.register
def _pooled(shown: Pooled) -> View:
    heading = [f"Pooled over {shown.m} imputations, with 95% intervals", *shown.advice()]
    table = shown.summary() if shown.terms else shown.summary().rename(lambda at: f"Q[{at}]")
    figures = {"estimates": lambda: estimates_chart(table, None, _LEVEL)}
    return View("\n".join(heading), lambda: table, figures)


@view_of.register
def _joint_test(shown: JointTest) -> View:
    table = pd.DataFrame([asdict(shown)], [""]).drop(columns="terms")
    figures = {"test": lambda: charts.f_test_chart(shown.statistic, shown.df_terms, shown.df)}
    return View(
        f"The pooled test that {', '.join(shown.terms)} are all zero", lambda: table, figures
    )


def _short_name(shown: Distribution) -> str:
    """With its parameters if they are few, as in `Beta(alpha=27, beta=75)`."""
    text = re.sub(r"(?<![\w'])\d+\.\d+(e[-+]\d+)?", lambda n: f"{float(n[0]):.6g}", repr(shown))
    return text if len(text) <= _LONGEST_NAME else text.partition("(")[0]


def _summary(distributions: Mapping[str, Distribution]) -> pd.DataFrame:
    places = [0.5, (1 - _LEVEL) / 2, (1 + _LEVEL) / 2]
    rows = [[one.mean(), one.std(), *one.ppf(places)] for one in distributions.values()]
    return pd.DataFrame(rows, list(distributions), _COLUMNS, float)


def _marginals(shown: Any) -> dict[str, Distribution]:
    match shown:
        case Gaussian():
            names = shown.names or [f"x[{at}]" for at in range(shown.dim)]
            return dict(zip(map(str, names), map(Normal, shown.mean, shown.std()), strict=True))
        case MultivariateT():
            return {f"x[{at}]": shown.marginal(at) for at in range(len(shown.loc))}
        case Dirichlet():
            return {f"share[{name}]": shown.marginal(name) for name in shown.categories}
        case DirichletMultinomial():
            return {f"count[{k}]": shown.marginal(k) for k in shown.probabilities.categories}
        case Multinomial():
            return {f"count[{at}]": Binomial(shown.trials, p) for at, p in enumerate(shown.p)}
        case Wishart():
            rates = enumerate(0.5 / shown.scale.diagonal())
            return {f"precision[{at}, {at}]": Gamma(shown.df / 2, rate) for at, rate in rates}
        case NormalGamma():
            return {"mean": shown.marginal_mean(), "precision": shown.marginal_precision()}
        case NormalWishart():
            means = enumerate(_marginals(shown.marginal_mean()).values())
            return {f"mean[{at}]": one for at, one in means} | _marginals(
                shown.marginal_precision()
            )
    raise NotImplementedError(type(shown))


def _draws(shown: Any) -> Floats:
    """A column for each marginal."""
    draws = shown.rvs(_DRAWS, 0)
    parts = draws if isinstance(draws, tuple) else [draws]
    return np.column_stack([part.diagonal(0, 1, 2) if part.ndim == 3 else part for part in parts])


def _plane(draws: Floats, names: list[str]) -> Chart:
    return plane_chart([Plane("", names[0], names[1], draws)])
