"""Read back a saved result, of whichever subject."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from conjura.core.errors import DataError
from conjura.core.stored import SavedFormat
from conjura.forecasting.result.outlook import Outlook
from conjura.forecasting.stored import FORMAT as OUTLOOK
from conjura.imputation.chained import frozen
from conjura.imputation.result.imputer import Imputer
from conjura.regression.fitted import FORMAT as REGRESSION
from conjura.regression.result.fit import Fit

# A reader takes every version of its format up to this one, and finds which in `stored["version"]`.
READERS: dict[SavedFormat, Callable[[Mapping[str, Any]], Any]] = {
    REGRESSION: Fit.from_stored,
    frozen.FORMAT: Imputer.from_stored,
    OUTLOOK: Outlook.from_stored,
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read back whatever was written by `.save(path)`. No code in the file is run.

    Parameters
    ----------
    path : str or path
        A file saved by this release of Conjura or an earlier one.

    Returns
    -------
    object
        The result that was saved, such as a `Fit` or an `Imputer`.

    Examples
    --------
    >>> import conjura as cj, pandas as pd
    >>> table = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [1.1, 1.9, 3.2, 3.9, 5.1]})
    >>> cj.regress("y ~ x", table).save("fit.json")
    >>> cj.load("fit.json").formula
    'y ~ x'
    """
    try:
        stored = json.loads(Path(path).read_bytes())
        known = {one.name: one for one in READERS}[stored["format"]]
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise DataError(f"{path} is not a whole fit saved by Conjura. Save it again.") from None
    if stored.get("version") not in range(1, known.version + 1):
        raise DataError(
            f"{path} has format version {stored.get('version')!r}, and this Conjura reads up to "
            f"version {known.version}. Upgrade Conjura, or fit and save it again."
        )
    try:
        return READERS[known](stored)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise DataError(f"{path} is damaged ({error!r}). Fit and save it again.") from None
