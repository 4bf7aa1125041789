"""Other families and groups, beside NUTS, lme4, statsmodels and scikit-learn."""

import json
from functools import partial

from tests.benchmarks.case import SHARED, Case, NotInstalledError, Peer, in_r

FOLDER = SHARED / "cases/models"
SMALL = {
    "birthwt": "logistic",
    "quine": "negative binomial",
    "stackloss": "Student t",
    "housing": "ordinal",
    "cars": "unequal spread",
    "sleepstudy": "random slopes",
    "epil": "multilevel Poisson",
}
LME4 = {
    "gaussian": "lmer({}, d)",
    "binomial": "glmer({}, d, binomial)",
    "poisson": "glmer({}, d, poisson)",
}


def case_of(name):
    import pandas as pd

    if not FOLDER.is_dir():
        raise NotInstalledError
    file = "classical.json" if name == "insteval" else "posteriors.json"
    case = {"prior": None, "options": {}} | json.loads((FOLDER / file).read_text())[name]
    return case, pd.read_csv(FOLDER / case["data"])


def ours(name):
    from conjura import regress

    case, table = case_of(name)
    return lambda: regress(case["formula"], table, case["prior"], **case["options"]).summary()


def nutpie(name):
    """Four chains of 1,000 draws, compiling included."""
    import nutpie
    import pymc as pm

    case, table = case_of(name)

    def work():
        with pm.Model() as model:
            state_model(case, table)
        return nutpie.sample(nutpie.compile_pymc_model(model), chains=4, progress_bar=False, seed=0)

    return work


def state_model(case, table):
    import numpy as np
    import pymc as pm

    from conjura.design.design import Design
    from conjura.design.right_side import RightSide

    prior, options = case["prior"], case["options"]
    family = options.get("family", "gaussian")
    coding = {"ordinal": "ordinal", "binomial": "numbers" if "trials" in options else "binary"}
    design = Design.learn(
        case["formula"], table, extended=True, response=coding.get(family, "numbers")
    )
    x, y = design.matrix(table)[:, int(family == "ordinal") :], design.outcome(table)
    eta = x @ pm.Normal("beta", 0, prior["coefficients"]["sd"], shape=x.shape[1])
    for term in design.group_terms:
        z, scale = term.effects.matrix(table), prior["group_sd"]["scale"]
        noise = pm.Normal(f"z_{term.name}", shape=(len(term.levels), z.shape[1]))
        if z.shape[1] == 1:
            effects = noise * pm.HalfNormal(f"sd_{term.name}", scale)
        else:
            sds = pm.HalfNormal.dist(scale, shape=z.shape[1])
            effects = noise @ pm.LKJCholeskyCov("root", n=z.shape[1], eta=1, sd_dist=sds)[0].T
        eta += (effects[term.codes(table)] * z).sum(axis=1)
    if "spread" in options:
        spread = RightSide.learn(options["spread"], table).matrix(table)
        gamma = pm.Normal("gamma", 0, prior["spread"]["sd"], shape=spread.shape[1])
        sigma = pm.math.exp(spread @ gamma)
    elif "sigma" in prior:
        sigma = pm.HalfNormal("sigma", prior["sigma"]["scale"])
    column = options.get("trials", options.get("exposure"))
    size = table[column].to_numpy() if column else 1
    if family == "gaussian":
        pm.Normal("y", eta, sigma, observed=y)
    elif family == "student_t":
        pm.StudentT("y", nu=options["df"], mu=eta, sigma=sigma, observed=y)
    elif family == "binomial":
        pm.Binomial("y", n=size, logit_p=eta, observed=y)
    elif family == "poisson":
        pm.Poisson("y", size * pm.math.exp(eta), observed=y)
    elif family == "negative_binomial":
        shape = pm.HalfNormal("shape", prior["shape"]["scale"])
        pm.NegativeBinomial("y", mu=pm.math.exp(eta), alpha=shape, observed=y)
    else:
        ordered, start = pm.distributions.transforms.ordered, np.arange(y.max())
        cuts = pm.Normal(
            "cuts", start * 0, prior["cutpoints"]["sd"], transform=ordered, initval=start
        )
        pm.OrderedLogistic("y", eta=eta, cutpoints=cuts, observed=y, compute_p=False)


def lme4(name):
    case, table = case_of(name)
    return in_r(
        "lme4", table, LME4[case["options"].get("family", "gaussian")].format(case["formula"])
    )


def simulated_lme4(*size):
    table, formula = binary_table(*size)
    return in_r("lme4", table, LME4["binomial"].format(formula))


def binary_table(rows, predictors=20, groups=None):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, predictors))
    table = pd.DataFrame(x, columns=[f"x{j}" for j in range(predictors)])
    formula, eta = "y ~ " + " + ".join(table), x @ rng.normal(0, 0.3, predictors)
    if groups:
        table["g"] = rng.integers(groups, size=rows)
        formula, eta = f"{formula} + (1 | g)", eta + rng.normal(size=groups)[table["g"]]
    return table.assign(y=1 * (eta > rng.logistic(size=rows))), formula


def simulated(*size):
    from conjura import regress

    table, formula = binary_table(*size)
    return lambda: regress(formula, table).summary()


def logit(rows):
    import statsmodels.api as sm

    table, _ = binary_table(rows)
    x = sm.add_constant(table.drop(columns="y").to_numpy())
    return lambda: sm.Logit(table["y"].to_numpy(), x).fit(disp=False).conf_int()


def newton_cholesky(rows):
    from sklearn.linear_model import LogisticRegression

    table, _ = binary_table(rows)
    x, solver = table.drop(columns="y").to_numpy(), LogisticRegression(solver="newton-cholesky")
    return lambda: solver.fit(x, table["y"].to_numpy())


def cases():
    for name, model in SMALL.items():
        peers = {"PyMC with nutpie": Peer(partial(nutpie, name), 20)}
        if name in ("sleepstudy", "epil"):
            peers["lme4"] = Peer(partial(lme4, name))
        yield Case(model, name, partial(ours, name), peers)
    for name, size in (
        ("verbagg", "7,584 rows, 340 levels"),
        ("insteval", "73,421 rows, 4,114 levels"),
    ):
        peers = {"lme4": Peer(partial(lme4, name))}
        yield Case("crossed groups", f"{name}, {size}", partial(ours, name), peers)
    peers = {
        "statsmodels Logit": Peer(partial(logit, 1_000_000), 5),
        "scikit-learn, Newton": Peer(partial(newton_cholesky, 1_000_000)),
    }
    yield Case("logistic", "1,000,000 × 20", partial(simulated, 1_000_000), peers)
    for rows in (3_000, 30_000):
        size = rows, 3, rows // 10
        peers = {"lme4": Peer(partial(simulated_lme4, *size))}
        label = f"{rows:,} rows, {rows // 10:,} levels"
        yield Case("multilevel logistic", label, partial(simulated, *size), peers)


CASES = list(cases())
