"""Whether Markov chains agree. Draws are arrays of chains × iterations × quantities."""

import numpy as np
from scipy import special

from conjura.core.arrays import Floats, Mask

SETTLED_RHAT = 1.1


def _halves(draws: Floats) -> Floats:
    """Each chain as two, so that a drift that all chains share counts as disagreement."""
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, -2 * half : -half], draws[:, -half:]])


def _variances(halves: Floats) -> tuple[Floats, Floats]:
    """W, the mean variance within chains, and V = (n - 1)/n W + the variance of their means."""
    length = halves.shape[1]
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    return within, (length - 1) / length * within + halves.mean(axis=1).var(axis=0, ddof=1)


def rhat(draws: Floats) -> Floats:
    """Split R-hat, √(V / W). It is 1 for a constant, and NaN with under four iterations."""
    if draws.shape[1] < 4:
        return np.full(draws.shape[2], np.nan)
    within, total = _variances(_halves(draws - draws[0, 0]))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(total > 0, np.sqrt(total / within), 1.0)


def is_unsettled(draws: Floats) -> Mask:
    """Whether R-hat is over 1.1 for a reason that chance does not explain, at 5% over all.

    Chains of ten sweeps give a noisy R-hat, so the reason must be significant. One is that the
    halves differ: with length n, R-hat² = (n - 1 + F) / n for the F ratio of their means. The
    other is that the chains all move the same way, by a paired t test of their halves.
    """
    (chains, iterations, quantities), observed = draws.shape, rhat(draws)
    length, chance = iterations // 2, 0.05 / max(quantities, 1)
    if length < 2:
        return np.zeros(quantities, bool)
    ratio, allowed = (length * value**2 - (length - 1) for value in (observed, SETTLED_RHAT))
    differ: Mask = (
        special.fdtrc(2 * chains - 1, 2 * chains * (length - 1), ratio / allowed) < chance
    )
    if chains == 1:
        return differ
    before, after = np.split(_halves(draws).mean(axis=1), 2)
    noise = (after - before).std(axis=0, ddof=1) / np.sqrt(chains)
    drift = np.abs((after - before).mean(axis=0)) > -special.stdtrit(chains - 1, chance / 2) * noise
    differ |= drift & (observed > SETTLED_RHAT)
    return differ


def effective_size(draws: Floats) -> Floats:
    """The number of independent draws that would estimate each mean as well.

    It is N / (-1 + 2 Σ Pₖ), over the sums Pₖ of neighbouring autocorrelations, which are made
    to decrease and cut at the first that is negative (Geyer's initial monotone sequence).
    """
    halves = _halves(draws)
    chains, length, _ = halves.shape
    within, total = _variances(halves)
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariance = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0), axis=0)[:length] / length
    correlation = 1 - (within - covariance) / total
    correlation[0] = 1
    pairs = correlation[: length - 1 : 2] + correlation[1::2]
    time = 2 * np.minimum.accumulate(pairs, axis=0).clip(min=0).sum(axis=0) - 1
    size: Floats = chains * length / np.maximum(time, 1 / np.log10(chains * length))
    return size
