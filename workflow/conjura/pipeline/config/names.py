"""Follow the names of columns from a file through its steps, and find those that lead nowhere."""

from collections.abc import Callable, Iterable, Mapping

from conjura.core.errors import no_column
from conjura.core.expressions import check_expression
from conjura.data.settings import CleaningStep, Source, resolve
from conjura.study.settings import Study

Names = list[str] | None
"""A table's columns; None where they cannot be known before the run."""


class NameCheck:
    """Gathers a `path.to.key: problem` for each wrong name. `header` gives a file's own names."""

    def __init__(self, datasets: Mapping[str, Source], header: Callable[[Source], Names]) -> None:
        self._datasets, self._header = datasets, header
        self.faults: list[str] = []
        self._lost: dict[str, str] = {}

    def of_sources(self, name: str, study: Study) -> Names:
        """Check how each of a study's tables is made, and return the clean names of `data`."""
        sources = study.sources().items()
        clean = {key: self._follow(data, f"studies.{name}.{key}") for key, data in sources}
        return clean.get("data")

    def of_study(self, name: str, study: Study, names: Names) -> None:
        if names:
            for key, wanted in study.mentioned(names).items():
                self._require(f"studies.{name}.{key}", wanted, names)

    def _follow(self, data: str | Source, where: str) -> Names:
        recipes, names = self._recipes(data, where), self._header(resolve(data, self._datasets))
        for path, source in recipes.items():
            for key, named in source.named_columns().items():
                # Columns that share a name are numbered after these settings are applied.
                wanted = [name for name in named if f"{name}_1" not in (names or ())]
                self._require(f"{path}.{key}", wanted, names)
        for path, source in recipes.items():
            for index, step in enumerate(source.steps):
                names = self._after(step, names, f"{path}.steps.{index}.{step.name}")
        return names

    def _recipes(self, data: str | Source, where: str) -> dict[str, Source]:
        """The sources that build on each other, from the file onwards, by their place."""
        if isinstance(data, str):
            is_dataset = data in self._datasets
            return self._recipes(self._datasets[data], f"datasets.{data}") if is_dataset else {}
        return (self._recipes(data.dataset, where) if data.dataset else {}) | {where: data}

    def _after(self, step: CleaningStep, names: Names, where: str) -> Names:
        """The names that a step leaves. A faulty one takes none away, so no fault is told twice."""
        if step.join:
            other = self._follow(step.join.data, f"{where}.data")
            if self._require(f"{where}.on", step.join.on, names):
                self._require(f"{where}.on", step.join.on, other, "In the joined table: ")
            return names and other and [*names, *other]
        if step.derive:
            for name, expression in step.derive.items():
                self._require(f"{where}.{name}", check_expression(expression), names)
                names = names and [*names, name]
            return names
        setting = getattr(step, step.name)
        if step.filter:
            self._require(where, check_expression(step.filter), names)
        elif isinstance(setting, dict) or (isinstance(setting, list) and step.name != "na"):
            is_sound = self._require(where, setting, names)
            if names and step.select and is_sound:
                lost = (name for name in names if name not in step.select)
                self._lost |= {name: f"{where} leaves out the column {name!r}." for name in lost}
                return step.select
            if names and step.rename:
                return [*(name for name in names if name not in step.rename), *step.rename.values()]
        return names

    def _require(self, where: str, wanted: Iterable[str], names: Names, prefix: str = "") -> bool:
        known = set(names or ())
        absent = [name for name in wanted if names and name not in known]
        for name in absent:
            problem = self._lost.get(name) or no_column(name, names or ())
            self.faults.append(f"{where}: {prefix}{problem}")
        return not absent
