"""Calibration and coverage of every family: `python -m tests.benchmarks.accuracy_models [RUNS]`."""

import sys

from tests.regression.models import simulate


def main(runs=500):
    print(f"{runs} runs each. Simulation-based calibration: the p-value of uniform ranks.")
    print("Then the coverage of 95% intervals under the defaults: their mean, and each one's.")
    for name in simulate.SCENARIOS:
        p_value, held = (
            simulate.uniformity(simulate.ranks(name, runs)),
            simulate.coverage(name, runs),
        )
        each = ", ".join(f"{term} {share:.3f}" for term, share in held.items())
        print(f"  {name:20}{p_value:.3f}  {held.mean():.3f}  {each}", flush=True)
    print("Coverage of a Poisson slope when the counts are overdispersed")
    for rows in (30, 100, 1000):
        own, chosen = (
            simulate.overdispersed_coverage(runs, rows, errors=e) for e in ("iid", "auto")
        )
        print(f"  {rows:5} rows: iid {own:.3f}, auto {chosen:.3f}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
