"""The rows as bare arrays. X is asked for a block at a time, so it need never be held whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from conjura.core.arrays import Floats, Integers
from conjura.regression.families.family import Size
from conjura.regression.gaussian.statistics import row_blocks

CACHED_CELLS = 1 << 15
"""Rows × draws that are worked on at once, so that each temporary array stays in cache."""


@dataclass(frozen=True)
class RowBlock:
    """Some rows. Each array has two axes, so that it broadcasts against rows × draws."""

    x: Floats
    y: Floats
    size: Size = 1.0
    offset: Floats | None = None
    weights: Floats | None = None
    """What each row's log likelihood is multiplied by."""
    spread: Floats | None = None
    """The design of log σ."""

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Integers) -> "RowBlock":
        arrays = {name: one for name, one in vars(self).items() if isinstance(one, np.ndarray)}
        return replace(self, **{name: one[rows] for name, one in arrays.items()})

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights


@dataclass(frozen=True)
class Observations:
    rest: RowBlock
    """All the rows, with no columns in X."""
    width: int
    columns: Callable[[slice], Floats]
    """Gives those rows of X."""

    @classmethod
    def of(cls, block: RowBlock) -> "Observations":
        return cls(replace(block, x=block.x[:, :0]), block.x.shape[1], block.x.__getitem__)

    def __len__(self) -> int:
        return len(self.rest)

    def take(self, rows: slice) -> RowBlock:
        return replace(self.rest[rows], x=self.columns(rows))

    def whole(self) -> RowBlock:
        return self.take(slice(0, len(self)))

    def blocks(self, draws: int = 1) -> Iterator[tuple[slice, RowBlock]]:
        length = max(CACHED_CELLS // max(draws, min(self.width // 4, 16)), 16)
        for rows in row_blocks(len(self), self.width):
            block = self.take(rows)
            for start in range(0, len(block), length):
                part = block[start : start + length] if length < len(block) else block
                yield slice(rows.start + start, rows.start + start + len(part)), part
