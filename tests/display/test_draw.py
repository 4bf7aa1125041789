import io

import numpy as np
import pytest
from PIL import Image

from conjura.display.chart import Band, Chart, Heatmap, Intervals, Line, Panel, Points, Rule
from conjura.display.renderer.draw import draw, image
from conjura.display.renderer.palette import compact
from conjura.study.stored_chart import decode_chart, encode_chart

X = np.linspace(0, 1, 20)
HOSTILE = r"_cost $\bad{$ <b>"
CHART = Chart(
    [
        Panel([Line(X, X**2, label=HOSTILE), Rule("x", np.float32(0.5))], HOSTILE, HOSTILE),
        Panel([Intervals([HOSTILE], X[:1], X[:1] - 1, X[:1] + 1)], title=HOSTILE),
    ],
    "A caption",
)


def test_text_stays_text_and_the_legend_covers_no_panel():
    figure = draw(CHART)
    figure.canvas.draw()
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.get_texts()] == [HOSTILE]
    assert not any(legend.get_window_extent().overlaps(axes.bbox) for axes in figure.axes)


@pytest.mark.parametrize("form", ["png", "pdf", "svg"])
def test_a_stored_chart_gives_the_same_bytes_at_another_time(form, monkeypatch):
    first = image(CHART, form)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    assert image(decode_chart(encode_chart(CHART)), form) == first


def test_a_pale_area_neither_greys_the_paper_nor_vanishes_into_it():
    chart = Chart([Panel([Heatmap(["a"], ["b"], np.zeros((1, 1)))])], "")
    picture = Image.open(io.BytesIO(image(chart, "png"))).convert("L")
    assert picture.getpixel((0, 0)) == 255
    assert picture.getpixel((picture.width // 2, picture.height // 2)) < 240


def test_pale_bands_keep_their_own_colours():
    bands = [Band(X, 0 * X + at, 0 * X + at + 1, colour=at) for at in (0, 2)]
    picture = Image.open(io.BytesIO(image(Chart([Panel(bands)], ""), "png"))).convert("RGB")
    areas = np.array([rgb for size, rgb in picture.getcolors(1 << 24) if size > 100_000])
    # A fifth of #0072B2 and of #009E73, on white.
    for expected in ([204, 227, 240], [204, 236, 227]):
        assert np.abs(areas - expected).max(axis=1).min() <= 1


@pytest.mark.parametrize("mark", [Points, Line])
def test_one_outlier_in_a_million_is_drawn_on_white_paper(mark):
    y = np.zeros(1_000_000)
    y[400_000] = 1
    chart = Chart([Panel([mark(np.arange(len(y)), y, colour="red")])], "")
    pixels = np.asarray(Image.open(io.BytesIO(image(chart, "png"))).convert("RGB")).astype(int)
    top = pixels[: len(pixels) // 4]
    assert (top[..., 0] - top[..., 2] > 30).any()
    assert pixels[0, 0].tolist() == [255, 255, 255]


def test_a_palette_keeps_every_area_and_moves_only_edges():
    pixels = np.full((40, 400, 4), 255, np.uint8)
    pixels[:8, :, :3] = np.repeat(np.arange(255, 205, -1), 8)[:, None]  # 50 shades, a step apart
    pixels[20, :, 0] = np.arange(400) % 256
    picture = compact(pixels)
    moved = np.abs(np.asarray(picture.convert("RGB")).astype(int) - pixels[..., :3])
    assert (picture.mode, moved[:20].max()) == ("P", 0)
    assert 0 < moved.max() <= 12


def test_more_areas_than_a_palette_holds_are_all_kept():
    pixels = np.full((5, 1500, 4), 255, np.uint8)
    pixels[..., 0], pixels[..., 1] = np.divmod(np.repeat(np.arange(300), 5), 200)
    assert (np.asarray(compact(pixels).convert("RGB")) == pixels[..., :3]).all()
