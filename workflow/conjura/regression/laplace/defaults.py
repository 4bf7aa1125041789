"""A prior's settings laid against one model, with a weak prior for whatever they leave out.

The default for the coefficients is Zellner's g-prior: each combination of the columns that has an
sd of 1 moves η by Normal(0, c²). So no change of units, origin or baseline level changes the fit.
"""

import copy
import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from conjura.core import limits
from conjura.core.arrays import Floats
from conjura.core.errors import SettingsError
from conjura.core.threads import one_thread
from conjura.design.syntax import INTERCEPT
from conjura.regression.families.ordinal import OrdinalFamily
from conjura.regression.gaussian.noise import NoisePrior
from conjura.regression.gaussian.prior import Groups, resolve
from conjura.regression.gaussian.rank import independent_inverse
from conjura.regression.gaussian.statistics import SufficientStatistics
from conjura.regression.gaussian.triangular import triangle
from conjura.regression.laplace.density import Density, LogDensity, ParameterPrior
from conjura.regression.laplace.layout import ParameterLayout
from conjura.regression.laplace.newton import newton
from conjura.regression.laplace.observations import Observations, RowBlock
from conjura.regression.priors import NormalPrior, Prior, Ridge, Sigma, Zellner, refuse_idle_keys

_SLOPE_SD = {"logit": 2.5, "log": 2.5, "identity": 10.0}  # the last in sds of the response
_GROUP_SCALE = {"logit": 2.5, "log": 1.5, "identity": 1.25}
_PILOT_ROWS = 10_000
_GROUP_DF = 4.0
_KNOWN_WITHIN = 1e-6  # a known scale is a parameter that its prior holds this closely
_COUNT_SHAPE = (0.5, 3.0, 30.0)  # beta prime: nearly flat in the log up to 10, then falling
_DF_ABOVE_ONE = (2.0, 10.0)  # gamma


@dataclass(frozen=True)
class ScalePrior:
    """The density of the log of a scale, and a value from which to start."""

    log_density: LogDensity
    start: float

    @classmethod
    def of(cls, given: Sigma | str, start: float) -> "ScalePrior":
        if isinstance(given, str) or given.family != "known":
            return cls(NoisePrior(given).log_density, start)
        at, constant = math.log(given.scale), math.log(_KNOWN_WITHIN * math.sqrt(math.tau))
        return cls(lambda log: -(((log - at) / _KNOWN_WITHIN) ** 2) / 2 - constant, at)

    @classmethod
    def beta_prime(cls, a: float, b: float, scale: float, start: float) -> "ScalePrior":
        at, constant = math.log(scale), float(special.betaln(a, b))
        return cls(
            lambda log: a * (log - at) - (a + b) * np.logaddexp(0, log - at) - constant, start
        )

    @classmethod
    def gamma(cls, shape: float, scale: float, start: float) -> "ScalePrior":
        constant = math.lgamma(shape) + shape * math.log(scale)
        return cls(lambda log: shape * log - np.exp(log) / scale - constant, start)


class ModelPrior:
    """`statistics` are those of [X, y − offset]; an ordinal model's X has its intercept there."""

    def __init__(
        self,
        given: Prior,
        layout: ParameterLayout,
        rows: RowBlock,
        statistics: SufficientStatistics,
        term_columns: Groups,
    ) -> None:
        self.given, self.layout, self.rows, self.statistics = given, layout, rows, statistics
        family = layout.family
        self.stated = resolve(given, statistics, layout.terms, term_columns)
        self.is_ordinal = isinstance(family, OrdinalFamily)
        self.offset = 0.0 if rows.offset is None else rows.offset
        self.unit = 1.0
        if family.link == "identity":
            self.unit = float(np.std(rows.y - self.offset)) or 1.0
        self.slope_sd = _SLOPE_SD[family.link] * self.unit
        self.mean_sd = 2 * self.slope_sd
        self.r = statistics.r[:-1, :-1] / math.sqrt(statistics.weight)
        self.means = statistics.totals[:-1] / statistics.weight

    def shared_out(self, observations: Observations, *, has_groups: bool) -> "ModelPrior":
        """With the default variance of log odds shared out: 2.5² / (k + 3) for each of k slopes.

        A logistic posterior's mean overshoots in proportion to k + 3, which this about cancels.
        Where a pilot fit finds the log odds to vary more, each slope has a kth of their variance,
        so that strong effects are not held back. The pilot understates the effects within groups,
        so with groups the least is 2.5² / k.
        """
        layout, first = self.layout, int(INTERCEPT in self.layout.terms)
        slopes = layout.width - first
        shares = slopes if has_groups else slopes + 3
        is_shared = layout.family.link == "logit" and self.stated.flat[first:].any()
        if not (is_shared and shares > 1 and slopes <= limits.FAMILY_PARAMETERS):
            return self
        count = len(observations)
        block = observations.take(slice(0, count, count // _PILOT_ROWS | 1))
        prior, start = self.parameters()
        pilot = Density(layout, prior, Observations.of(block))
        with np.errstate(all="ignore"), one_thread():
            mode = newton(pilot.expand, start, tolerance=0.01, longest=pilot.longest_steps)
            seen = float((block.x @ mode.point[: layout.width]).std()) / math.sqrt(slopes)
        shared = copy.copy(self)
        shared.slope_sd = min(max(seen, self.slope_sd / math.sqrt(shares)), self.slope_sd)
        return shared

    def refuse_idle_keys(self, *, has_groups: bool) -> None:
        given, constants = self.given, self.layout.constants
        if given.scaled or isinstance(given.coefficients, Zellner | Ridge):
            raise SettingsError(
                "prior: zellner, ridge and scaled are for the Gaussian linear model, without "
                "groups or spread. Give normal priors, as in {coefficients: {mean: 0, sd: 2}}."
            )
        refuse_idle_keys(
            given,
            sigma="sigma" in constants,
            shape="shape" in constants,
            cutpoints=self.is_ordinal,
            spread=self.layout.spread_terms is not None,
            group_sd=has_groups,
        )

    def is_stated(self, *, has_groups: bool) -> bool:
        """Whether every parameter has a proper prior that owes nothing to the rows."""
        given, constants = self.given, self.layout.constants
        scales = [getattr(given, name) for name in ("sigma", "shape") if name in constants]
        return (
            not self.stated.flat.any()
            and all(isinstance(one, Sigma) for one in scales + [given.group_sd] * has_groups)
            and (given.cutpoints is not None or not self.is_ordinal)
            and (given.spread is not None or self.layout.spread_terms is None)
        )

    def parameters(self) -> tuple[ParameterPrior, Floats]:
        """The prior of the layout's parameters, and their free values from which to start."""
        layout = self.layout
        root, centre = self.coefficients()
        beta, log_sigma = self._start(root, centre)
        scales: dict[int, LogDensity] = {}
        own_root, own_centre, start = np.empty((0, 0)), np.empty(0), [beta]
        if self.is_ordinal:
            own_root, own_centre = self._cutpoints()
            counts = np.bincount(self.rows.y[:, 0].astype(np.intp), minlength=len(own_root) + 2)
            shares = (counts[1:] + 0.5).cumsum() / (counts[1:] + 0.5).sum()
            cuts = special.logit(shares[:-1]) + np.mean(self.offset) + self.means[1:] @ beta
            start.append(layout.family.unconstrain(cuts))
        else:
            if self.rows.spread is not None:
                own_root, own_centre = self._spread(self.rows.spread)
                constant = np.full(len(self.rows), log_sigma)
                start.append(np.linalg.lstsq(self.rows.spread, constant)[0])
            for place, name in enumerate(layout.constants, layout.first_constant):
                one = self._scale(name, log_sigma)
                scales[place] = one.log_density
                start.append(np.array([one.start]))
        whole = linalg.block_diag(root, own_root, np.empty((0, len(scales))))
        constant = (
            np.linalg.slogdet(whole[:, : len(whole)])[1] - len(whole) * math.log(math.tau) / 2
        )
        if self.is_ordinal:
            constant += math.lgamma(len(own_root) + 1)  # one of their orders is allowed
            if self.given.cutpoints is None:
                whole[layout.width :, : layout.width] = (
                    -own_root.sum(axis=1)[:, None] * self.means[1:]
                )
        prior = ParameterPrior(whole, np.append(centre, own_centre), scales, float(constant))
        return prior, np.concatenate(start)

    def group_sds(self, z: Floats) -> list[ScalePrior]:
        """For each column of a group term. By default half t, in the units of its coefficient."""
        units = self.unit / np.sqrt((z**2).sum(axis=0) / np.count_nonzero(z, axis=0))
        scale, stated = _GROUP_SCALE[self.layout.family.link], self.given.group_sd
        if stated == "reference":
            raise SettingsError(
                "prior.group_sd: under 1/sd there is no posterior, as the rows cannot rule out an "
                "sd of 0. Leave it out, or give one such as {family: half_normal, scale: 1}."
            )
        return [
            ScalePrior.of(
                stated
                if isinstance(stated, Sigma)
                else Sigma(family="half_t", df=_GROUP_DF, scale=scale * unit),
                math.log(unit / 2),
            )
            for unit in units
        ]

    def _centre(self) -> float:
        """The η at which the mean response is that of the rows."""
        link, y = self.layout.family.link, self.rows.y
        if link == "identity":
            return float(np.mean(y - self.offset))
        counts = self.rows.weighted(np.ones_like(y))
        mean = float(np.average(y, weights=counts))
        if link == "log":
            mean = mean or 0.5 / len(y)
            return float(
                np.log(mean) - special.logsumexp(self.offset) + np.log(np.size(self.offset))
            )
        successes, trials = mean * counts.sum(), (counts * self.rows.size).sum()
        return float(special.logit((successes + 0.5) / (trials + 1)) - np.mean(self.offset))

    def coefficients(self) -> tuple[Floats, Floats]:
        """Those with no stated prior get the default one, conditional on the others."""
        terms, stated = self.layout.terms, self.stated
        if self.is_ordinal:
            default, centre = self.r[1:, 1:] / self.slope_sd, np.zeros(len(terms))
        else:
            default, centre = _g_prior(
                self.r, self.means, self._centre(), self.mean_sd, self.slope_sd
            )
        rotation, upper = np.linalg.qr(default[:, stated.flat])
        flat_terms = [term for term, is_flat in zip(terms, stated.flat, strict=True) if is_flat]
        independent_inverse(upper, flat_terms, self.statistics.rows)
        own = np.diag(1 / stated.root) if stated.root.ndim == 1 else np.linalg.inv(stated.root)
        root = np.vstack([rotation.T @ default, own @ np.eye(len(terms))[~stated.flat]])
        return root, np.append(rotation.T @ centre, own @ stated.mean)

    def _start(self, root: Floats, centre: Floats) -> tuple[Floats, float]:
        """β and log σ: by least squares for a measured response, and otherwise a constant η."""
        if self.is_ordinal:
            return np.zeros(self.layout.width), 0.0
        r = self.statistics.r / math.sqrt(self.statistics.weight)
        is_measured = self.layout.family.link == "identity"
        goal = r[:-1, -1] if is_measured else _constant(self.r, self.means) * self._centre()
        hold = 1e-3 * self.unit  # of the prior, enough to settle dependent columns
        rotation, upper = np.linalg.qr(np.vstack([self.r, hold * root]))
        beta = linalg.solve_triangular(upper, rotation.T @ np.append(goal, hold * centre))
        return beta, math.log(max(abs(r[-1, -1]), 1e-6 * self.unit))

    def _cutpoints(self) -> tuple[Floats, Floats]:
        count, given = len(self.layout.constants), self.given.cutpoints
        default = NormalPrior(mean=float(np.mean(self.offset)), sd=self.mean_sd)
        return _independent(given or default, count)

    def _spread(self, spread: Floats) -> tuple[Floats, Floats]:
        if self.given.spread is not None:
            return _independent(self.given.spread, spread.shape[1])
        sd = _SLOPE_SD["log"]
        r = triangle(spread) / math.sqrt(len(spread))
        independent_inverse(r, self.layout.names[self.layout.width :][: len(r)], len(spread))
        return _g_prior(r, spread.mean(axis=0), math.log(self.unit), 2 * sd, sd)

    def _scale(self, name: str, log_sigma: float) -> ScalePrior:
        if name == "sigma":
            return ScalePrior.of(self.given.sigma, log_sigma)
        if name == "df":
            return ScalePrior.gamma(*_DF_ABOVE_ONE, math.log(4))
        if self.layout.family.is_discrete and not isinstance(self.given.shape, Sigma):
            return ScalePrior.beta_prime(*_COUNT_SHAPE, 0.0)
        return ScalePrior.of(self.given.shape or "reference", 0.0)


def _constant(r: Floats, means: Floats) -> Floats:
    """r · β, for the β that makes X β nearest to 1 in every row."""
    lengths = np.linalg.norm(r, axis=0) + 1e-300
    if len(r) and means[0] == 1 and math.isclose(lengths[0], 1):
        return r[:, 0]
    return np.asarray(np.linalg.lstsq((r / lengths).T, means / lengths)[0])


def _g_prior(
    r: Floats, means: Floats, centre: float, mean_sd: float, sd: float
) -> tuple[Floats, Floats]:
    """Root and centre, for r'r = X'X / n. The mean of η is `centre`, give or take `mean_sd`."""
    constant = _constant(r, means)
    looser = np.eye(len(r)) - np.outer(constant, constant) * (1 - sd / mean_sd)
    return looser @ r / sd, looser @ constant * centre / sd


def _independent(given: NormalPrior, count: int) -> tuple[Floats, Floats]:
    mean, sd = given.moments()
    return np.eye(count) / sd, np.full(count, mean / sd)
