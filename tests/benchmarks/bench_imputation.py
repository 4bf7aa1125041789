"""Imputation, m = 5 with 10 sweeps. Slow peers run a part of that, and their time is scaled."""

from functools import partial

from tests.benchmarks.case import (
    R_READS,
    SHARED,
    Case,
    NotInstalledError,
    Peer,
    command,
    in_r,
    require_r,
)

M, SWEEPS = 5, 10
ADULTS_FORMULA = "systolic_bp ~ bmi + age + gender"


def numbers(rows, columns=10):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    x[rng.random(x.shape) < 0.2] = np.nan
    return pd.DataFrame(x).add_prefix("x")


def schools(rows):
    import numpy as np
    import pandas as pd

    rng, groups = np.random.default_rng(0), rows // 40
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


def ours(make, method=None, formula=None):
    import conjura as cj

    table = make()
    if formula:
        return lambda: cj.impute(table, M, SWEEPS, method, formula).regress().summary()
    return lambda: cj.impute(table, M, SWEEPS, method).completed


def our_command(make):
    make().to_csv("data.csv", index=False)
    options = ["--m", str(M), "--iterations", str(SWEEPS), "--formula", ADULTS_FORMULA]
    return command("conjura", "impute", "data.csv", *options)


def scikit_learn(make, sweeps=SWEEPS):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    table = make()
    imputer = IterativeImputer(sample_posterior=True, max_iter=sweeps, random_state=0)
    return lambda: imputer.fit_transform(table)


def mice(make, sweeps=SWEEPS):
    return in_r("mice", make(), f"mice(d, m = 1, maxit = {sweeps}, printFlag = FALSE)")


def mice_two_level(make):
    """One sweep of one chain, by the quicker of its methods for two levels."""
    roles = 'p <- make.predictorMatrix(d); p[, "school"] <- -2; p["school", ] <- 0'
    options = 'm = 1, maxit = 1, method = "2l.lmer", predictorMatrix = p, printFlag = FALSE'
    return in_r("mice", make(), f"suppressMessages(mice(d, {options}))", roles)


def mice_command(make):
    require_r("mice")
    make().to_csv("data.csv", index=False)
    imputed = f"mice(d, m = {M}, maxit = {SWEEPS}, printFlag = FALSE)"
    pooled = f"summary(pool(with({imputed}, lm({ADULTS_FORMULA}))))"
    return command("Rscript", "-e", f"library(mice); {R_READS}; {pooled}")


def one_chain(peer, make, target=2):
    return Peer(partial(peer, make), target, scale=M)


def three_sweeps(peer, make, target=2):
    return Peer(partial(peer, make, sweeps=3), target, scale=M * SWEEPS / 3)


small, usual, large = (partial(numbers, rows) for rows in (500, 20_000, 200_000))
wide = partial(numbers, 1000, 60)
adults = partial(real, "nhanes_2011_12_adults")
few_adults, many_adults = (partial(resampled, adults, rows) for rows in (200, 55_600))

CASES = [
    *(
        Case(
            f"impute, {job}",
            size,
            partial(ours, make, method),
            {"scikit-learn": three_sweeps(scikit_learn, make, target)},
        )
        for job, method, size, make, target in (
            ("normal", "normal", "500 × 10", small, 2),
            ("normal", "normal", "20,000 × 10", usual, 15),
            ("matching", None, "20,000 × 10", usual, 5),
            ("matching", None, "200,000 × 10", large, 2),
            ("matching", None, "1,000 × 60", wide, 2),
        )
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
    *(
        Case(
            "impute, two levels",
            f"{rows:,} × 4, {rows // 40:,} groups",
            partial(our_two_level, partial(schools, rows)),
            {
                "mice, 2l.lmer": Peer(
                    partial(mice_two_level, partial(schools, rows)), 10, scale=M * SWEEPS
                )
            },
        )
        for rows in (2_000, 20_000)
    ),
    Case(
        "impute for an interaction, and pool",
        "5,560 × 10",
        partial(ours, adults, None, "systolic_bp ~ bmi * age + gender"),
        {"mice, without the interaction": one_chain(mice, adults)},
    ),
    *(
        Case(
            "impute and pool",
            size,
            partial(our_command, make),
            {"Rscript, mice": Peer(partial(mice_command, make), target)},
            "command",
        )
        for size, make, target in (("200 × 10", few_adults, 1.5), ("5,560 × 10", adults, 2))
    ),
]
