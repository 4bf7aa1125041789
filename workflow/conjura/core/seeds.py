"""Random streams keyed by name, so that no result depends on job order or core count."""

import hashlib

import numpy as np

from conjura.core.limits import require_count


def stream(seed: int, *keys: object) -> np.random.Generator:
    """The generator for `seed` and what it serves: a series' name, a chain's number."""
    digest = hashlib.sha256("\x1f".join(map(str, keys)).encode()).digest()
    entropy = [require_count("seed", seed, least=0), int.from_bytes(digest[:16], "little")]
    return np.random.default_rng(entropy)
