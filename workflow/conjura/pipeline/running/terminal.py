"""What a person sees of a run: its progress, and then each study's answer."""

import atexit
import re
import sys
from collections.abc import Iterable, Iterator

from rich import progress
from rich.console import Console

from conjura.display.digits import count
from conjura.pipeline import layout
from conjura.study.outline import read_outline

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_LINES_IN_A_LOG = 4
_MOST_WARNINGS = 3


class Terminal:
    """One bar on a terminal, and a line for each quarter of the steps anywhere else."""

    def __init__(self) -> None:
        self._bar: progress.Progress | None = None
        self._told = 0

    def begin(self, steps: int) -> None:
        self.say(f"Running {count(steps, 'step')}. Snakemake's detail is in {layout.RUN_LOG}.")
        if sys.stderr.isatty():
            self._bar = progress.Progress(
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                refresh_per_second=4,
                redirect_stdout=False,
            )
            self._bar.add_task("", total=steps)
            self._bar.start()
            atexit.register(self.end)

    def advance(self, done: int, steps: int) -> None:
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=steps)
        elif (part := _LINES_IN_A_LOG * done // steps) > self._told:
            self._told = part
            self.say(f"{done:,} of {count(steps, 'step')} done.")

    def say(self, text: str) -> None:
        """While the bar is shown, it takes over stderr and keeps itself below the text."""
        print(_CONTROL.sub(" ", text), file=sys.stderr, flush=True)

    def end(self) -> None:
        if self._bar:
            self._bar.stop()


def answers(studies: Iterable[str]) -> Iterator[str]:
    """A line for each study's answer, and one for each of its weightiest warnings."""
    font_advice = ""
    for name in studies:
        outline = read_outline(layout.FINDINGS.format(study=name))
        font_advice = font_advice or outline.font_advice
        lines = [f"Warning: {warning}" for warning in outline.warnings[:_MOST_WARNINGS]]
        if more := outline.warnings[_MOST_WARNINGS:]:
            lines.append(f"The report has {count(len(more), 'more warning')}.")
        yield f"{name}: {' '.join(outline.headline.split())}"
        yield from (f"    {' '.join(line.split())}" for line in lines)
    if font_advice:
        yield font_advice
