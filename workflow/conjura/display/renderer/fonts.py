"""Fonts for a chart's text: matplotlib's own, and the system's only for letters that it lacks."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from conjura.core.errors import listing
from conjura.display.chart import Chart

_OWN = "DejaVu Sans"
_BOXES = "Last Resort High-Efficiency"  # when it is asked for, matplotlib warns of no glyph


@dataclass(frozen=True)
class Fonts:
    families: list[str]
    lacking: list[str]
    """The characters that no font of this machine has."""

    @property
    def advice(self) -> str:
        """What to do about the lacking characters; empty if there are none."""
        if not self.lacking:
            return ""
        return (
            f"No font on this machine has {listing(self.lacking, 5)}, so figures show boxes in "
            "their place. Install a font for that script, such as Noto Sans CJK for Japanese, "
            "Chinese and Korean, and draw them again; or give `labels` in another script."
        )


def fonts_for(charts: Iterable[Chart]) -> Fonts:
    text = "".join(_strings([chart.panels for chart in charts]))
    return _covering(frozenset(filter(str.isprintable, text)) - _own_characters())


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _strings(part)
    elif is_dataclass(value):
        yield from _strings(list(vars(value).values()))


@cache
def _own_characters() -> frozenset[str]:
    return frozenset(map(chr, font_manager.get_font(font_manager.findfont(_OWN)).get_charmap()))


@cache
def _covering(characters: frozenset[str]) -> Fonts:
    families, lacking = [_OWN], set(characters)
    if not lacking:
        return Fonts(families, [])
    # matplotlib's own list of fonts is cached on disk, and would miss one that was just installed.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest):
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            font = FT2Font(path)
            if found := {letter for letter in lacking if font.get_char_index(ord(letter))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking -= found
        if not lacking:
            break
    return Fonts([*families, _BOXES] if lacking else families, sorted(lacking))


def _plainest(path: str) -> tuple[bool, bool, str]:
    """Sans serif and regular first, to go with the rest of the text."""
    name = path.lower()
    return "sans" not in name and "gothic" not in name, "regular" not in name, path
