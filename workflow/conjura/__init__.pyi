from . import probability as probability
from .core.errors import ConjuraError as ConjuraError
from .core.errors import ConjuraWarning as ConjuraWarning
from .data.functions import read_table as read_table
from .description.result import describe as describe
from .forecasting.functions import autoregress as autoregress
from .forecasting.functions import backtest as backtest
from .forecasting.functions import forecast as forecast
from .forecasting.functions import outlook as outlook
from .foundations.classification.result import classify as classify
from .imputation.joint.result import regress_jointly as regress_jointly
from .imputation.result.imputation import impute as impute
from .imputation.result.pooled import pool_fits as pool_fits
from .imputation.result.pooling import pool as pool
from .loading import load as load
from .regression.functions import compare as compare
from .regression.functions import regress as regress
from .regression.priors import Prior as Prior
from .regression.result.fit import Fit as Fit
from .regression.result.model_table import model_table as model_table

__version__: str
