"""What, beyond the versions of libraries, decides the last bits of a result."""

import platform
from functools import cache

import numpy as np
from threadpoolctl import threadpool_info


@cache
def machine() -> str:
    """The system, and the kernels that numpy and its BLAS chose for this processor."""
    kernels = sorted(
        {
            pool.get("architecture") or pool["internal_api"]
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        }
    )
    extensions = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    return " ".join([platform.system(), platform.machine(), *kernels, *extensions[-1:]])
