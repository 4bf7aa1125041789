"""The numbers of a joint study."""

from conjura.imputation.joint.gibbs import sample_joint
from conjura.imputation.joint.settings import JointStudy
from conjura.imputation.planning.variables import holds_numbers
from conjura.probability.conjugate.gaussian import Gaussian
from conjura.study.job import Job
from conjura.study.numbers import Numbers


def fit(job: Job[JointStudy]) -> Numbers:
    draws = sample_joint(job.data, job.settings)
    designs = {name: design.to_stored() for name, design in draws.designs.items()}
    numbers: Numbers = {"draws": vars(draws) | {"designs": designs}}
    if job.settings.em:
        names = [name for name in job.data.columns if holds_numbers(job.data[name])]
        gaussian = Gaussian.fit(job.data[names])
        numbers["em"] = {"names": names, "mean": gaussian.mean, "covariance": gaussian.covariance}
    return numbers
