"""Mark the glossary's terms in the page's text, in the order in which the page is written."""

import re
from collections.abc import Sequence

from markupsafe import Markup, escape

from conjura.report.glossary import GLOSSARY, GlossaryEntry

_SPELLINGS = "|".join(f"({entry.pattern or re.escape(entry.name)})" for entry in GLOSSARY)
_TERM = re.compile(rf"(?<![\w'-])(?:{_SPELLINGS})s?(?![\w=-])", re.IGNORECASE)
_LINK = Markup('<a class="term" href="#{}">{}</a>')


class Explainer:
    """A term is defined once, under the passage that first has it, and linked once in a study."""

    def __init__(self) -> None:
        self._linked: set[GlossaryEntry] = set()
        self._own: list[str] = []
        self._waiting: list[GlossaryEntry] = []
        self._defined: dict[GlossaryEntry, bool] = {}  # whether a reader sees it without a click

    def begin(self, own_words: Sequence[str] = (), *, afresh: bool = True) -> str:
        """Start a study, or a fold: a reader may have come straight to it.

        The data's `own_words`, such as a column "Prior convictions", are never taken for terms.
        """
        self._own = [rf"(?<!\w){re.escape(word)}(?!\w)" for word in own_words if _TERM.search(word)]
        if afresh:
            self._linked.clear()
        return ""

    def mark(self, text: str) -> Markup:
        """The text, escaped, with a link at each term that has none yet in this study."""
        searched, pieces, done = text, [], 0
        for word in self._own:
            searched = re.sub(word, lambda found: "_" * len(found[0]), searched, flags=re.I)
        for match in _TERM.finditer(searched):
            if (entry := GLOSSARY[(match.lastindex or 1) - 1]) not in self._linked:
                self._linked.add(entry)
                self._waiting.append(entry)
                pieces += [escape(text[done : match.start()]), _LINK.format(entry.anchor, match[0])]
                done = match.end()
        return Markup().join([*pieces, text[done:]])

    def due(self, folded: bool = False) -> list[GlossaryEntry]:
        """The terms to define here. One defined in a fold is due again where it is in sight."""
        waiting, self._waiting = self._waiting, []
        due = [entry for entry in waiting if self._defined.get(entry) not in (True, not folded)]
        self._defined |= dict.fromkeys(due, not folded)
        return due

    def used(self) -> list[GlossaryEntry]:
        return sorted({*self._defined, *self._waiting}, key=lambda entry: entry.name.lower())
