from . import probability as probability
from .api.classification import classify as classify
from .api.fit import Fit as Fit
from .api.fit import compare as compare
from .api.fit import regress as regress
from .api.forecasting import autoregress as autoregress
from .api.forecasting import backtest as backtest
from .api.forecasting import forecast as forecast
from .api.forecasting import outlook as outlook
from .api.impute import impute as impute
from .api.joint import regress_jointly as regress_jointly
from .api.pooled import pool_fits as pool_fits
from .api.reading import read_table as read_table
from .api.stored import load as load
from .errors import ConjuraError as ConjuraError
from .errors import ConjuraWarning as ConjuraWarning
from .imputation.pooling import pool as pool
from .regression.priors import Prior as Prior

__version__: str
