"""What a study module is given.

The module `conjura.studies.<kind>` defines `fit(job) -> Findings`, whose tables and charts are
exactly those that its settings name. If the settings ask for them, it also defines
`baseline(job) -> Frames` and `shard(job, index) -> Frames`, which run as jobs before the fit.
"""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

import pandas as pd

from conjura.study.settings import Study

Frames = dict[str, pd.DataFrame]
"""Tables that pass between jobs. They travel as Parquet, so column names are text."""

Settings = TypeVar("Settings", bound=Study, covariant=True)


@dataclass(frozen=True)
class Job(Generic[Settings]):
    settings: Settings
    inputs: Frames
    """The clean tables, keyed as in `settings.sources()`."""
    baseline: Frames = field(default_factory=dict)
    shards: list[Frames] = field(default_factory=list)

    @property
    def data(self) -> pd.DataFrame:
        return self.inputs["data"]
