import numpy as np


def fills(imputation, name):
    """m × blanks."""
    blank = imputation.table[name].isna().to_numpy()
    return np.array([table[name].to_numpy()[blank] for table in imputation.completed])
