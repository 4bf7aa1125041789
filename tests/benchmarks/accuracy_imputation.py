"""Bias and coverage of pooled coefficients, and agreement with R's mice.

python -m tests.benchmarks.accuracy_imputation NAME [DATA SETS]

The names are the keys of `runs`, at the foot of this file.
"""

import io
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import conjura as cj
from conjura.core.errors import ConjuraWarning
from tests.benchmarks.case import SHARED

M, FEW = 10, 5
STREAMS = {"mixed": 1, "two-level": 3, "logistic": 4, "poisson": 5}
STREAMS |= dict.fromkeys(["product", "category", "square", "log"], 2)
ADULTS = SHARED / "cases/incomplete/nhanes_2011_12_adults.csv"


def hide(table, chances, rng):
    masked = {name: table[name].mask(rng.random(len(table)) < p) for name, p in chances.items()}
    return table.assign(**masked)


def standard(values):
    return (values - values.mean()) / values.std()


def mixed(rng, n=500):
    """Five incomplete columns of four kinds; each is blank by y and age, which are complete."""
    age = rng.normal(size=n)
    size = 0.5 * age + rng.normal(size=n)
    skewed = np.exp(0.2 * age + 0.4 * rng.normal(size=n))
    smokes = rng.random(n) < expit(-0.4 + 0.6 * size)
    region = (np.outer(age, [0, 0.5, -0.5]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    grade = np.digitize(0.6 * size + rng.logistic(size=n), [-0.7, 0.7])
    y = 1 + 0.5 * age + 0.5 * size + 0.8 * skewed + 0.7 * smokes + rng.normal(size=n) * 1.5
    y += np.array([0, 0.6, -0.6])[region] + np.array([0, 0.3, 0.8])[grade]
    table = pd.DataFrame({"y": y, "age": age, "size": size, "skewed": skewed}).assign(
        smokes=np.array(["no", "yes"])[smokes.astype(int)],
        region=np.array(["east", "north", "west"])[region],
        grade=pd.Categorical.from_codes(grade, ["low", "mid", "top"], ordered=True),
    )
    u = standard(y)
    odds = {"size": 0.8 * u, "skewed": 0.6 * u - 0.5 * age, "smokes": 0.7 * u}
    odds |= {"region": 0.7 * age, "grade": 0.5 * u + 0.3 * age}
    return hide(table, {name: expit(logit - 1.6) for name, logit in odds.items()}, rng)


MIXED = "y ~ age + size + skewed + smokes + region + grade"
MIXED_TRUTH = [1, 0.5, 0.5, 0.8, 0.7, 0.6, -0.6, 0.3, 0.8]


def curved(formula, rng, n=500):
    """x and z each lose about a quarter of their values, by y. The last coefficient is 1."""
    z = rng.normal(size=n)
    x = 0.4 * z + 0.9 * rng.normal(size=n)
    if "log" in formula:
        x = np.exp(x)
    if "C(" in formula:
        z = (z > 0).astype(float)
    signal = {
        "y ~ x * z": lambda: x + z + x * z,
        "y ~ x * C(z)": lambda: x + z + x * z,
        "y ~ z + x + I(x**2)": lambda: z + x + x**2,
        "y ~ z + log(x)": lambda: z + np.log(x),
    }[formula]()
    y = signal + 1.5 * rng.normal(size=n)
    chance = expit(-1.2 + 0.5 * standard(y))
    return hide(pd.DataFrame({"y": y, "x": x, "z": z}), {"x": chance, "z": chance}, rng)


CURVES = ["y ~ x * z", "y ~ x * C(z)", "y ~ z + x + I(x**2)", "y ~ z + log(x)"]
CURVE_NAMES = dict(zip(["product", "category", "square", "log"], CURVES, strict=True))


def two_level(rng, groups=50):
    """Groups of 5 to 15 rows. x and y lose a fifth of their values, and w a fifth of its groups."""
    g = np.repeat(np.arange(groups), rng.integers(5, 16, groups))
    n, w = len(g), rng.normal(size=groups)[g]
    x = 0.3 * w + 0.5 * rng.normal(size=groups)[g] + rng.normal(size=n)
    y = 1 + 0.5 * x + 0.5 * w + 0.7 * rng.normal(size=groups)[g] + rng.normal(size=n)
    has_y = rng.random(n) < 0.5  # so that each is blank by a value that is known
    chances = {
        "x": has_y * expit(-0.2 + 0.8 * standard(y)),
        "y": ~has_y * expit(-0.8 + 0.8 * standard(x)),
    }
    table = hide(pd.DataFrame({"g": g, "y": y, "x": x, "w": w}), chances, rng)
    means = table.groupby("g")["y"].mean().fillna(1).to_numpy()
    is_lost = rng.random(groups) < expit(-1.5 + 0.7 * standard(means))
    return table.assign(w=table["w"].mask(is_lost[g]))


def logistic(rng, n=500):
    """x and smokes each lose about a quarter of their values, by y and age."""
    age = rng.normal(size=n)
    x, smokes = 0.5 * age + rng.normal(size=n), rng.random(n) < expit(-0.4 + 0.5 * age)
    y = rng.random(n) < expit(-1 + 0.5 * age + 0.8 * x + 0.7 * smokes)
    table = pd.DataFrame({"y": y * 1, "age": age, "x": x, "smokes": smokes * 1.0})
    return hide(table, dict.fromkeys(["x", "smokes"], expit(-1.7 + y + 0.6 * age * y)), rng)


def counts(rng, n=500):
    """x loses about a quarter of its values, by y."""
    z, years = rng.normal(size=n), rng.uniform(0.5, 4, n)
    x = 0.4 * z + 0.9 * rng.normal(size=n)
    y = rng.poisson(years * np.exp(0.3 * z + 0.5 * x))
    table = pd.DataFrame({"y": y, "x": x, "z": z, "years": years})
    return hide(table, {"x": expit(-1.2 + 0.5 * standard(y))}, rng)


def pooled_by_hand(formula, tables):
    fits = [cj.regress(formula, table, errors="iid").summary().drop("sigma") for table in tables]
    df = len(tables[0]) - len(fits[0])
    estimates, sds = (pd.DataFrame([fit[key] for fit in fits]) for key in ("mean", "sd"))
    return cj.pool(estimates, sds**2 * (df - 2) / df, df).summary()


def by_scikit_learn(table, seed):
    """On indicator columns, left unrounded, which is the least biased way to use it."""
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    numbers = table.select_dtypes("number")
    for name in table.columns.difference(numbers.columns, sort=False):
        dummies = pd.get_dummies(table[name], prefix=name, drop_first=True, dtype=float)
        numbers = numbers.join(dummies[table[name].notna()])
    imputers = (
        IterativeImputer(sample_posterior=True, skip_complete=True, random_state=M * seed + k)
        for k in range(M)
    )
    tables = [pd.DataFrame(one.fit_transform(numbers), columns=numbers.columns) for one in imputers]
    return pooled_by_hand("y ~ .", tables)


def scores(summaries, truth):
    mean, sd, lower, upper = (
        np.array([summary[key].drop("sigma", errors="ignore") for summary in summaries])
        for key in ("mean", "sd", "lower", "upper")
    )
    bias = (mean.mean(axis=0) - truth) / sd.mean(axis=0)
    covered = 100 * ((lower <= truth) & (truth <= upper)).mean(axis=0)
    columns = {"mean": mean.mean(axis=0), "sd": sd.mean(axis=0), "bias/sd": bias, "cover": covered}
    return pd.DataFrame(columns, summaries[0].index.drop("sigma", errors="ignore"))


def simulate(name, count, analyse, truth):
    """`analyse(rng, seed)` gives the pooled fit of one simulated data set."""
    pooled, cases = [], []
    for seed in range(count):
        fit = analyse(np.random.default_rng([STREAMS[name], seed]), seed)
        pooled.append(fit.summary()[: len(truth)])
        if seed < 500:  # enough to show so large a bias
            cases.append(fit.complete_cases()[: len(truth)])
    print(f"{name}: {count:,} data sets", scores(pooled, truth).round(3), sep="\n")
    print("Complete cases", scores(cases, truth).round(3), sep="\n", flush=True)


def run_mixed(count=4000):
    def analyse(rng, seed):
        return cj.impute(mixed(rng), m=M, seed=seed).regress(MIXED, errors="iid")

    simulate("mixed", count, analyse, MIXED_TRUTH)


def run_two_level(count=2000):
    def analyse(rng, seed):
        return cj.impute(two_level(rng), FEW, formula="y ~ x + w + (1 | g)", seed=seed).regress()

    simulate("two-level", count, analyse, [1, 0.5, 0.5])


def run_logistic(count=2000):
    def analyse(rng, seed):
        return cj.impute(logistic(rng), FEW, formula="y ~ age + x + smokes", seed=seed).regress()

    simulate("logistic", count, analyse, [-1, 0.5, 0.8, 0.7])


def run_poisson(count=200):
    def analyse(rng, seed):
        model = {"formula": "y ~ z + x", "family": "poisson", "exposure": "years"}
        return cj.impute(counts(rng), FEW, seed=seed, **model).regress()

    simulate("poisson", count, analyse, [0, 0.3, 0.5])


def run_curve(name, count):
    formula = CURVE_NAMES[name]

    def analyse(rng, seed):
        return cj.impute(curved(formula, rng), FEW, formula=formula, seed=seed).regress()

    simulate(name, count, analyse, [0, 1, 1] if name == "log" else [0, 1, 1, 1])


def run_scikit_learn(count=500):
    peer = [by_scikit_learn(mixed(np.random.default_rng([1, seed])), seed) for seed in range(count)]
    print("scikit-learn", scores(peer, MIXED_TRUTH).round(3), sep="\n")


ADULTS_FORMULA = (
    "systolic_bp ~ age + gender + bmi + poverty + total_chol + hdl + diabetes + smoke100"
)
MICE = """
suppressMessages(library(mice)); a <- commandArgs(TRUE)
d <- read.csv(a[1], na.strings = "", stringsAsFactors = TRUE)
i <- mice(d, m = as.integer(a[4]), maxit = 10, printFlag = FALSE, seed = 1,
          defaultMethod = c(a[3], "logreg", "polyreg", "polr"))
write.csv(pool(lapply(complete(i, "all"), function(t) lm(as.formula(a[2]), t)))$pooled)
"""


def by_mice(method, m):
    command = ["Rscript", "-e", MICE.replace("\n", ";").replace(",;", ",").strip(";")]
    arguments = [str(ADULTS), ADULTS_FORMULA, method, str(m)]
    run = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
    return pd.read_csv(io.StringIO(run.stdout))


def run_mice(m=100):
    fit = cj.impute(cj.read_table(ADULTS), m=m).regress(ADULTS_FORMULA, errors="iid").pooled
    table = pd.DataFrame({"Conjura": fit.estimate, "sd": fit.sd}, fit.terms)
    for method in ("pmm", "norm"):
        theirs = by_mice(method, m)
        table[method], table[f"{method} sd"] = theirs["estimate"].values, theirs["t"].values ** 0.5
        error = np.sqrt(fit.mc_error**2 + theirs["b"].values / m)
        table[f"{method} gap/mc"] = (table["Conjura"] - table[method]) / error
    print(table.round(4).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConjuraWarning)
    runs = {
        "mixed": run_mixed,
        "scikit-learn": run_scikit_learn,
        "two-level": run_two_level,
        "logistic": run_logistic,
        "poisson": run_poisson,
        "product": lambda count=2000: run_curve("product", count),
        "square": lambda count=2000: run_curve("square", count),
        "category": lambda count=400: run_curve("category", count),
        "log": lambda count=400: run_curve("log", count),
        "mice": run_mice,
    }
    runs[sys.argv[1]](*map(int, sys.argv[2:]))
