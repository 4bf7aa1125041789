"""Bayesian regression, forecasting and imputation."""

import lazy_loader

__version__ = "0.2.0"

# The names are listed in __init__.pyi and load on first use, so planning a run imports no numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
