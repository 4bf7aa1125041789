import pytest

from tests.foundations.test_estimation import frame, study


def test_the_gallery_draws_what_is_asked_for():
    found = study(kind="gallery", show=["priors", "vectors", "predictives"])
    assert [len(chart.panels) for chart in found.charts.values()] == [3, 6, 4]
    assert frame(found, "moments").loc["Poisson(rate)", "sd"] == pytest.approx(3**0.5)
    limits = frame(found, "moments").loc["Normal(mean, sd)", ["lower", "upper"]].iloc[0]
    assert limits.tolist() == pytest.approx([-1.959964, 1.959964])
