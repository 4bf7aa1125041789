"""The kinds of study. To add one, register its settings here and write `studies/<kind>.py`."""

from conjura.config.classification import ClassificationStudy
from conjura.config.forecast import ForecastStudy
from conjura.config.gallery import GalleryStudy
from conjura.config.imputation import ImputationStudy
from conjura.config.joint import JointStudy
from conjura.config.mean import MeanStudy
from conjura.config.proportion import ProportionStudy
from conjura.config.rate import RateStudy
from conjura.config.regression import RegressionStudy
from conjura.config.study import Study

KINDS: dict[str, type[Study]] = {
    "regression": RegressionStudy,
    "forecast": ForecastStudy,
    "proportion": ProportionStudy,
    "mean": MeanStudy,
    "rate": RateStudy,
    "classification": ClassificationStudy,
    "gallery": GalleryStudy,
    "imputation": ImputationStudy,
    "joint": JointStudy,
}
