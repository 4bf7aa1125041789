"""Bias and coverage of pooled coefficients, and agreement with R's mice.

python -m tests.benchmarks.accuracy_imputation mixed|scikit-learn|curves|mice [DATA SETS]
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

M = 10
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


def pooled_by_hand(formula, tables):
    fits = [cj.regress(formula, table).summary().drop("sigma") for table in tables]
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


def run_mixed(count=4000):
    """Each thousand on its own too, which shows how far chance moves a coverage."""
    pooled, cases = [], []
    for seed in range(count):
        fit = cj.impute(mixed(np.random.default_rng([1, seed])), m=M, seed=seed).regress(MIXED)
        pooled.append(fit.summary())
        cases.append(fit.complete_cases())
        if len(pooled) % 1000 == 0:
            latest = scores(pooled[-1000:], MIXED_TRUTH).round(3)
            print(f"Conjura, the thousand up to {len(pooled):,}", latest, sep="\n", flush=True)
    print("Conjura", scores(pooled, MIXED_TRUTH).round(3), sep="\n")
    print("Complete cases", scores(cases, MIXED_TRUTH).round(3), sep="\n")


def run_scikit_learn(count=500):
    peer = [by_scikit_learn(mixed(np.random.default_rng([1, seed])), seed) for seed in range(count)]
    print("scikit-learn", scores(peer, MIXED_TRUTH).round(3), sep="\n")


def run_curves(count=400):
    for formula in CURVES:
        results = {"told": [], "not told": [], "complete cases": []}
        for seed in range(count):
            table = curved(formula, np.random.default_rng([2, seed]))
            fit = cj.impute(table, m=M, formula=formula, seed=seed).regress()
            results["told"].append(fit.summary())
            results["complete cases"].append(fit.complete_cases())
            if seed < 100:  # enough to show so large a bias
                blind = cj.impute(table, m=M, seed=seed).completed
                results["not told"].append(pooled_by_hand(formula, blind))
        last = {name: scores(summaries, 1).iloc[-1] for name, summaries in results.items()}
        print(formula, pd.DataFrame(last).T.round(3), sep="\n", flush=True)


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


def run_mice(m=20):
    fit = cj.impute(cj.read_table(ADULTS), m=m).regress(ADULTS_FORMULA).pooled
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
        "curves": run_curves,
        "mice": run_mice,
    }
    runs[sys.argv[1]](*map(int, sys.argv[2:]))
