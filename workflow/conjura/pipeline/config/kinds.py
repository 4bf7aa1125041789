"""The kinds of study. To add one, register its settings here and write `studies/<kind>.py`."""

from conjura.forecasting.study_settings import ForecastStudy
from conjura.foundations.classification.settings import ClassificationStudy
from conjura.foundations.gallery.settings import GalleryStudy
from conjura.foundations.mean.settings import MeanStudy
from conjura.foundations.proportion.settings import ProportionStudy
from conjura.foundations.rate.settings import RateStudy
from conjura.imputation.joint.settings import JointStudy
from conjura.imputation.study_settings import ImputationStudy
from conjura.regression.settings import RegressionStudy
from conjura.study.settings import Study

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
