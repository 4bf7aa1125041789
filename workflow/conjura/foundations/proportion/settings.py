"""Moved to `estimation`."""

from conjura.foundations.estimation.settings import ProportionStudy as ProportionStudy
