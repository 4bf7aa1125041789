"""Calibration and false alarms: `python -m tests.benchmarks.accuracy_regression`."""

from tests.regression import simulate

RUNS = 2000
CHECKED_RUNS = 200


def main():
    print(f"Simulation-based calibration, {RUNS} runs of 5 rows: p-value of uniformity")
    for name in simulate.PROPER_PRIORS:
        print(f"  {name:24}{simulate.calibration_p_value(name, RUNS):.3f}", flush=True)
    print(f"Coverage of 95% intervals under the reference prior, {2 * RUNS} runs of 6 rows")
    for name, share in simulate.reference_coverage(2 * RUNS).items():
        print(f"  {name:24}{share:.3f}")
    print(f"Default errors, {RUNS} runs")
    for name, share in simulate.default_errors(RUNS).items():
        print(f"  {name:48}{share:.3f}", flush=True)
    print(f"Share of {CHECKED_RUNS} right models that fail any check, and the commonest")
    for design in simulate.DESIGNS:
        for rows in (25, 100, 1000):
            failed = simulate.false_alarms(design, rows, CHECKED_RUNS)
            each = failed.mean()
            commonest = f"{each.idxmax()} {each.max():.3f}"
            print(
                f"  {design:22}{rows:6}  {failed.any(axis=1).mean():.3f}  {commonest}", flush=True
            )


if __name__ == "__main__":
    main()
