"""Moved to `estimation`."""

from conjura.foundations.estimation.settings import MeanStudy as MeanStudy
