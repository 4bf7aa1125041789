"""Imputation, m = 5 with 10 sweeps. Slow peers run a part of that, and their time is scaled."""

import shutil
import subprocess
from functools import partial
from pathlib import Path

from tests.benchmarks.case import SHARED, Case, NotInstalledError, Peer

M, SWEEPS = 5, 10
ADULTS_FORMULA = "systolic_bp ~ bmi + age + gender"


def numbers(rows, columns=10):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    x[rng.random(x.shape) < 0.2] = np.nan
    return pd.DataFrame(x).add_prefix("x")


def schools(rows=20_000, groups=500):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    school = rng.integers(groups, size=rows)
    x = (
        rng.normal(size=(rows, 4))
        + rng.normal(size=(rows, 1))
        + rng.normal(size=(groups, 4))[school]
    )
    x[:, :3][rng.random((rows, 3)) < 0.2] = np.nan
    return pd.DataFrame(x).add_prefix("x").assign(school=school + 1)


def our_two_level(make):
    import conjura as cj

    table = make()
    return lambda: cj.impute(table, M, SWEEPS, cluster="school").completed


def real(name):
    import pandas as pd

    path = SHARED / "cases/incomplete" / f"{name}.csv"
    if not path.exists():
        raise NotInstalledError
    return pd.read_csv(path)


def resampled(make, rows):
    return make().sample(rows, replace=True, random_state=0, ignore_index=True)


def ours(make, method=None, formula=None, m=M):
    import conjura as cj

    table = make()
    if formula:
        return lambda: cj.impute(table, m, SWEEPS, method, formula).regress().summary()
    return lambda: cj.impute(table, m, SWEEPS, method).completed


def our_command(make):
    make().to_csv("data.csv", index=False)
    options = ["--m", str(M), "--iterations", str(SWEEPS), "--formula", ADULTS_FORMULA]
    command = ["conjura", "impute", "data.csv", *options]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def scikit_learn(make, sweeps=SWEEPS):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    table = make()
    imputer = IterativeImputer(sample_posterior=True, max_iter=sweeps, random_state=0)
    return lambda: imputer.fit_transform(table)


def statsmodels_mice(make):
    from statsmodels.imputation.mice import MICEData

    table = make()
    return lambda: MICEData(table).update_all(SWEEPS)


def require_mice():
    if not shutil.which("R") or subprocess.run(["Rscript", "-e", "library(mice)"]).returncode:
        raise NotInstalledError


def r_session():
    require_mice()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    session = subprocess.Popen(["R", "--no-echo", "--no-save"], text=True, **pipes)

    def run(code):
        print(f'{code}; cat("done\\n")', file=session.stdin, flush=True)
        assert session.stdout.readline() == "done\n"

    return run


READ = 'library(mice); d <- read.csv("data.csv", na.strings = "", stringsAsFactors = TRUE)'


def mice(make, m=1, sweeps=SWEEPS):
    """In a running R, so that neither its start nor the reading is timed."""
    make().to_csv("data.csv", index=False)
    run = r_session()
    run(READ)
    return lambda: run(f"i <- mice(d, m = {m}, maxit = {sweeps}, printFlag = FALSE)")


def mice_two_level(make, method):
    """One sweep of one chain. 2l.norm needs a random slope on each predictor; 2l.lmer has none."""
    make().to_csv("data.csv", index=False)
    run = r_session()
    role = 2 if method == "2l.norm" else 1
    run(f'{READ}; p <- {role} * make.predictorMatrix(d); p[, "school"] <- -2; p["school", ] <- 0')
    options = f'm = 1, maxit = 1, method = "{method}", predictorMatrix = p, printFlag = FALSE'
    return lambda: run(f"i <- suppressMessages(mice(d, {options}))")


def mice_command(make):
    require_mice()
    make().to_csv("data.csv", index=False)
    Path("job.R").write_text(
        f"{READ}\ni <- mice(d, m = {M}, maxit = {SWEEPS}, printFlag = FALSE)\n"
        f"summary(pool(with(i, lm({ADULTS_FORMULA}))))\n"
    )
    return lambda: subprocess.run(["Rscript", "job.R"], check=True, capture_output=True)


def one_chain(peer, make, target=2):
    return Peer(partial(peer, make), target, scale=M)


def three_sweeps(peer, make):
    return Peer(partial(peer, make, sweeps=3), scale=M * SWEEPS / 3)


def linear(job, method):
    """One chain on a million rows, within twice ten times our own time on a tenth of them."""
    whole, tenth = (partial(ours, partial(numbers, n), method, m=1) for n in (1_000_000, 100_000))
    peers = {"10 × ours on 100,000": Peer(tenth, target=0.5, scale=10)}
    return Case(job, "1,000,000 × 10, m = 1", whole, peers)


small, usual, large = (partial(numbers, rows) for rows in (500, 20_000, 200_000))
wide = partial(numbers, 1000, 60)
nhanes2, adults = partial(real, "nhanes2"), partial(real, "nhanes_2011_12_adults")
few_adults, many_adults = (partial(resampled, adults, rows) for rows in (200, 55_600))

CASES = [
    Case(
        "impute, normal",
        "500 × 10",
        partial(ours, small, "normal"),
        {"scikit-learn": one_chain(scikit_learn, small)},
    ),
    Case(
        "impute, normal",
        "20,000 × 10",
        partial(ours, usual, "normal"),
        {"scikit-learn": one_chain(scikit_learn, usual, 15)},
    ),
    Case(
        "impute, matching",
        "20,000 × 10",
        partial(ours, usual),
        {
            "scikit-learn": one_chain(scikit_learn, usual, 5),
            "mice": one_chain(mice, usual, 10),
            "statsmodels": one_chain(statsmodels_mice, usual, 10),
        },
    ),
    Case(
        "impute, matching",
        "200,000 × 10",
        partial(ours, large),
        {"scikit-learn": three_sweeps(scikit_learn, large)},
    ),
    Case(
        "impute, matching",
        "1,000 × 60",
        partial(ours, wide),
        {"scikit-learn": one_chain(scikit_learn, wide)},
    ),
    linear("impute, matching", "pmm"),
    linear("impute, normal", "normal"),
    Case(
        "impute, mixed", "25 × 4", partial(ours, nhanes2), {"mice": Peer(partial(mice, nhanes2, M))}
    ),
    Case(
        "impute, mixed", "5,560 × 10", partial(ours, adults), {"mice": one_chain(mice, adults, 5)}
    ),
    Case(
        "impute, mixed",
        "55,600 × 10",
        partial(ours, many_adults),
        {"mice": three_sweeps(mice, many_adults)},
    ),
    Case(
        "impute, two levels",
        "20,000 × 4, 500 groups",
        partial(our_two_level, schools),
        {
            f"mice, {method}": Peer(partial(mice_two_level, schools, method), 10, scale=M * SWEEPS)
            for method in ("2l.lmer", "2l.norm")
        },
    ),
    Case(
        "impute for an interaction, and pool",
        "5,560 × 10",
        partial(ours, adults, None, "systolic_bp ~ bmi * age + gender"),
        {"mice, without the interaction": one_chain(mice, adults)},
    ),
    Case(
        "impute and pool",
        "200 × 10",
        partial(our_command, few_adults),
        {"Rscript, mice": Peer(partial(mice_command, few_adults))},
        "command",
    ),
    Case(
        "impute and pool",
        "5,560 × 10",
        partial(our_command, adults),
        {"Rscript, mice": Peer(partial(mice_command, adults))},
        "command",
    ),
]
