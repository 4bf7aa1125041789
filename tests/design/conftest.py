import json
import pickle

import pytest


@pytest.fixture(params=["as learned", "stored", "pickled"])
def kept(request):
    """Passes a design through one of the ways in which it is kept."""
    return {
        "as learned": lambda design: design,
        "stored": lambda design: design.from_stored(json.loads(json.dumps(design.to_stored()))),
        "pickled": lambda design: pickle.loads(pickle.dumps(design)),
    }[request.param]
