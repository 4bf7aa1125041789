"""The kinds of study. To add one, register its settings here; study/job.py says what it needs."""

from conjura.description.settings import DescriptionStudy
from conjura.forecasting.study_settings import ForecastStudy
from conjura.foundations.classification.settings import ClassificationStudy
from conjura.foundations.estimation.settings import MeanStudy, ProportionStudy, RateStudy
from conjura.foundations.gallery.settings import GalleryStudy
from conjura.imputation.joint.settings import JointStudy
from conjura.imputation.study_settings import ImputationStudy
from conjura.regression.settings import RegressionStudy
from conjura.study.settings import Study

KINDS: dict[str, type[Study]] = {
    "description": DescriptionStudy,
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
