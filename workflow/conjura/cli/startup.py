"""Spare a command's own process the work that a short run has no use for.

Most of such a run is imports. None of this is done in a process that only uses the library.
"""

import atexit
import gc
import importlib.util
import os
import sys

# scipy asks numpy for each of its names, which would load these and all that they import.
_UNUSED = ("f2py", "testing", "polynomial")


def collect_less() -> None:
    """Imports make many objects and no garbage, so neither search them nor take them apart."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def import_less() -> None:
    """For a command that computes; it imports numpy."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or every package's metadata is read
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # idle threads spin for 2²⁰ cycles
    import numpy

    for name in _UNUSED:
        spec = importlib.util.find_spec(f"numpy.{name}")
        if spec and spec.loader and spec.name not in sys.modules:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
