"""The settings of a forecast study."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from conjura.core import limits
from conjura.core.errors import SettingsError
from conjura.data.settings import Source
from conjura.forecasting.settings import Backtesting, Forecasting, Window, spans
from conjura.study.outputs import Output, figures, tables
from conjura.study.settings import Study


class ForecastStudy(Forecasting, Study):
    """A forecast of one series or many, with a backtest beside the baselines."""

    kind: Literal["forecast"] = "forecast"
    data: str | Source
    """A path, a data set's name, or a source with its cleaning steps."""
    horizon: int = Field(ge=1, le=limits.HORIZON)
    """The number of steps to forecast."""
    future: str | Source | None = None
    """The coming values of the regressors, unless they are in rows of `data` with a blank value."""
    quantiles: list[Annotated[float, Field(gt=0, lt=1)]] = []
    """More quantiles for the forecast and its totals, such as [0.1, 0.9]."""
    total: bool | int | tuple[int, int] = False
    """Sum over the horizon (true), over each run of so many steps, or over steps [first, last]."""
    above: float | None = None
    """Give the chance that the value passes above this."""
    below: float | None = None
    """Give the chance that the value passes below this."""
    paths: int = Field(default=0, ge=0, le=limits.PATHS)
    """Write this many joint draws of the future."""
    backtest: Backtesting = Field(default_factory=Backtesting)
    """The number of origins, or `{origins, stride, series}`. By default 20 origins in 20 series."""
    autocorrelation: int = Field(default=0, ge=0)
    """Draw the series and its autocorrelation, with a closer look at this many lags."""
    holdout: int = Field(default=0, ge=0, le=limits.HORIZON)
    """Keep the last steps from an explicit model, and predict them beside AutoReg."""
    baseline_lags: int | None = Field(default=None, ge=0, le=limits.DESIGN_COLUMNS)
    """AutoReg's order for the holdout; by default 12 (n / 100)^¼."""
    skip: int = Field(default=0, ge=0)
    """With a holdout, also keep this many first steps from both fits."""
    shards: int = Field(default=1, ge=1, le=limits.SHARDS)
    """Share the series among this many jobs. The result is the same."""

    @field_validator("backtest", mode="before", json_schema_input_type=bool | int | Backtesting)
    @classmethod
    def _origins_alone(cls, given: Any) -> Any:
        if given is False:
            raise ValueError("every forecast study has one. For a short one, give `backtest: 1`.")
        return {} if given is True else {"origins": given} if type(given) is int else given

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        try:
            spans(self.window(), self.horizon)
        except SettingsError as error:
            raise ValueError(f"total: {error}") from None
        needs = [
            ("future", self.future, self.regressors, "regressors"),
            ("shards", self.shards > 1, self.by, "several series, named in by"),
            ("autocorrelation", self.autocorrelation, not self.by, "one series, so no by"),
            ("holdout", self.holdout, self.is_one_fit(), "lags and one series; else use backtest"),
            ("skip", self.skip, self.holdout, "a holdout"),
            ("baseline_lags", self.baseline_lags is not None, self.holdout, "a holdout"),
        ]
        for key, is_given, is_met, need in needs:
            if is_given and not is_met:
                raise ValueError(f"{key} needs {need}.")
        return self

    def window(self) -> Window:
        return None if isinstance(self.total, bool) else self.total

    def has_threshold(self) -> bool:
        return self.above is not None or self.below is not None

    def is_one_fit(self) -> bool:
        """Whether the model is one explicit autoregression."""
        return self.is_explicit() and not self.by

    def outputs(self) -> list[Output]:
        return [
            *tables("forecast", holds_rows=False),
            *tables("total", holds_rows=False, when=self.total is not False),
            *tables("chance", holds_rows=False, when=self.has_threshold()),
            *tables("paths", holds_rows=False, when=self.paths),
            *tables("aggregates", holds_rows=False, when=self.hierarchy),
            *tables("outliers", holds_rows=True, when=not self.is_explicit()),
            *tables("posterior", holds_rows=False, when=self.is_explicit() or not self.by),
            *tables("lag_order", holds_rows=False, when=self.is_one_fit()),
            *tables("autocorrelation", holds_rows=False, when=self.autocorrelation),
            *tables("baseline", holds_rows=False, when=self.holdout),
            *tables("baseline_holdout", "holdout", holds_rows=True, when=self.holdout),
            *tables("holdout_scores", holds_rows=False, when=self.holdout),
            *tables("backtest", "backtest_by_horizon", "backtest_totals", holds_rows=False),
            *tables("calibration", "series", holds_rows=False),
            *figures("forecast"),
            *figures("series", "autocorrelation", "first_lags", when=self.autocorrelation),
            *figures("posterior", when=self.is_one_fit()),
            *figures("summary", "baseline_holdout", "predictive", when=self.holdout),
            *figures("backtest", "calibration"),
        ]

    def columns(self) -> dict[str, list[str]]:
        """Only the table can tell whether a regressor such as `a:b` is a column or a term."""
        plain = [name for name in self.regressors if name.isidentifier()]
        return self.used(self.regressors) | ({"regressors": plain} if self.regressors else {})

    def mentioned(self, present: Collection[str]) -> dict[str, list[str]]:
        return self.used(present)

    def sources(self) -> dict[str, str | Source]:
        named = {"data": self.data, "future": self.future, "holidays": self.holiday_file()}
        return {key: source for key, source in named.items() if source}

    def shard_count(self) -> int:
        """A hierarchy is one job, as its series depend on one another."""
        return self.shards if self.shards > 1 and not self.hierarchy else 0

    def has_baseline(self) -> bool:
        return self.holdout > 0
