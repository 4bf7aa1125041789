from . import probability as probability
from .api.classification import classify as classify
from .api.impute import impute as impute
from .api.joint import regress_jointly as regress_jointly
from .api.pooled import pool_fits as pool_fits
from .api.reading import read_table as read_table
from .errors import ConjuraError as ConjuraError
from .imputation.pooling import pool as pool

__version__: str
