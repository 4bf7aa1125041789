from . import probability as probability
from .errors import ConjuraError as ConjuraError

__version__: str
