"""Moved to `estimation`."""

from conjura.foundations.estimation.settings import RateStudy as RateStudy
