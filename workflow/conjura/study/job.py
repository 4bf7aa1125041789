"""What the code of a study is given.

A kind of study has two modules beside its settings, so that editing a caption refits nothing.

- `fitting.py` defines `fit(job) -> Numbers`, and imports no words, charts, result or study. If the
  settings ask for them, its `baseline(job)` and `shard(job, index)` run first, as jobs of their
  own. A kind that fits nothing has no such module.
- `study.py` defines `describe(job) -> Findings`, with the outputs that the settings name.
"""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

import pandas as pd

from conjura.study.numbers import Numbers
from conjura.study.settings import Study

Frames = dict[str, pd.DataFrame]

Settings = TypeVar("Settings", bound=Study, covariant=True)


@dataclass(frozen=True)
class Job(Generic[Settings]):
    settings: Settings
    inputs: Frames
    """The clean tables, keyed as in `settings.sources()`."""
    baseline: Numbers = field(default_factory=dict)
    """What `baseline` gave, for `fit` and `describe`."""
    shards: list[Numbers] = field(default_factory=list)
    """What each `shard` gave, for `fit`."""
    numbers: Numbers = field(default_factory=dict)
    """What `fit` gave, for `describe`."""
    cells: Frames = field(default_factory=dict)
    """For `describe`, each table of `settings.carried()` with its cells as they were typed."""

    @property
    def data(self) -> pd.DataFrame:
        return self.inputs["data"]
