import io

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from PIL import Image

from conjura.display.chart import Chart, Line, Panel
from conjura.display.renderer.draw import draw, image
from conjura.display.renderer.fonts import fonts_for


def titled(title):
    return Chart([Panel([Line(np.arange(2), np.arange(2))], title, title, title)], "")


@pytest.fixture
def block_font(tmp_path):
    """A font whose one letter, 温, is a solid square."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 1000), (1000, 1000), (1000, 0)):
        pen.lineTo(corner)
    pen.closePath()
    font, names = FontBuilder(1000), [".notdef", "block"]
    font.setupGlyphOrder(names)
    font.setupCharacterMap({ord("温"): "block"})
    font.setupGlyf(dict.fromkeys(names, pen.glyph()))
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    font.setupHorizontalHeader(ascent=1000, descent=0)
    font.setupNameTable({"familyName": "Block", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "block.ttf")
    return str(tmp_path / "block.ttf")


def test_a_system_font_draws_only_what_ours_lacks(block_font, monkeypatch, recwarn):
    latin = image(titled("Nhiệt độ β₀"), "png")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [__file__, block_font])
    assert image(titled("Nhiệt độ β₀"), "png") == latin
    ink = np.asarray(Image.open(io.BytesIO(image(titled("温"), "png"))).convert("L")) == 0
    assert np.lib.stride_tricks.sliding_window_view(ink[:60], (20, 20)).all(axis=(2, 3)).any()
    assert not fonts_for([titled("温")]).advice
    assert not recwarn


def test_without_one_there_is_one_message(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.warns(UserWarning, match="No font .* '低'.* Install") as caught:
        draw(titled("最低気温")).savefig(io.BytesIO())
    assert len(caught) == 1
