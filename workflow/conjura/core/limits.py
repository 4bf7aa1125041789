"""Limits of size, checked before any memory is taken."""

from numbers import Integral, Real

from conjura.core.errors import LimitError, SettingsError
from conjura.core.memory import free_bytes

DESIGN_COLUMNS = 5_000
ABSORBED_LEVELS = 2_000_000
HORIZON = 10_000
LAG = 20_000
PATHS = 100_000
DRAWS = 10_000_000
IMPUTATIONS = 1_000
SWEEPS = 10_000
IMPUTED_LEVELS = 500
GROUPS = 10_000
CLASSES = 100
FAMILY_PARAMETERS = 1_000
ORDINAL_LEVELS = 50
GROUP_TERMS = 8
CROSSED_EFFECTS = 5_000
FOLDS = 1_000
SHARDS = 1_000

_ALWAYS_FITS = 1 << 24  # cells; asking the system would cost more than a small job


def require_count(name: str, value: object, *, least: int = 1, most: int | None = None) -> int:
    """Return `value` if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise SettingsError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and int(value) > most:
        raise LimitError(f"{name} is {int(value):,}; the limit is {most:,}. Ask for less.")
    return int(value)


def require_level(level: float) -> float:
    """Return `level` if it is the probability of an interval."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise SettingsError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return level


def require_memory(cells: int, what: str, remedy: str) -> None:
    """Refuse `cells` 8-byte numbers if they would not fit in the memory that is free."""
    if cells <= _ALWAYS_FITS:
        return
    available = free_bytes()
    if 8 * cells > available:
        raise LimitError(
            f"{what} would take {8 * cells / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {remedy}"
        )
