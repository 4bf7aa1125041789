from . import probability as probability
from .api.joint import regress_jointly as regress_jointly
from .api.reading import read_table as read_table
from .errors import ConjuraError as ConjuraError

__version__: str
