"""Calibration and coverage of each family: `python -m tests.benchmarks.accuracy_models [NAME…]`."""

import sys

from tests.regression.models import simulate

RUNS, GROUPED_RUNS = 1000, 400


def main(names):
    print(f"{RUNS} runs each, or {GROUPED_RUNS} with groups. First the p-value of uniform ranks,")
    print("then the coverage of 95% intervals under the defaults: their mean, and each one's.")
    for name in names or simulate.SCENARIOS:
        runs = GROUPED_RUNS if simulate.SCENARIOS[name].groups else RUNS
        p_value = simulate.uniformity(simulate.ranks(name, runs))
        held = simulate.coverage(name, runs)
        each = ", ".join(f"{term} {share:.3f}" for term, share in held.items())
        print(f"  {name:20}{p_value:.3f}  {held.mean():.3f}  {each}", flush=True)
    print(f"Coverage of a logistic model's slopes, in {GROUPED_RUNS} runs")
    for rows, predictors in ((100, 5), (200, 20)):
        held = simulate.many_predictors_coverage(GROUPED_RUNS, rows, predictors)
        print(f"  {rows:5} rows, {predictors} predictors: {held:.3f}", flush=True)
    print(f"Coverage of a Poisson slope when the counts are overdispersed, in {GROUPED_RUNS} runs")
    for rows in (30, 100, 1000):
        own, chosen = (
            simulate.overdispersed_coverage(GROUPED_RUNS, rows, errors=e) for e in ("iid", "auto")
        )
        print(f"  {rows:5} rows: iid {own:.3f}, auto {chosen:.3f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
