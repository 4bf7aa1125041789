"""What each column of a table seems to be: a measure, a category, a label of rows or groups."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

Role = Literal[
    "empty",
    "one value",
    "dates",
    "times of day",
    "identifiers",
    "row numbers",
    "groups",
    "numbers",
    "numbers, some infinite",
    "categories",
    "text",
]

MOST_LEVELS = 12

_IDS = {"id", "ids", "code", "key", "index", "zip", "postcode", "fips", "rownames", "column1"}
_IDS |= {"idnum", "idcode", "seqn", "ssn", "nr", "uuid"}
_PERSONAL = {"name", "surname", "email", "mail", "phone", "telephone", "address", "contact"}
_UNITS = {"subject", "subj", "patient", "participant", "person", "respondent", "individual"}
_UNITS |= {"child", "pupil", "student", "teacher", "lecturer", "rater", "judge", "household"}
_UNITS |= {"family", "firm", "company", "school", "class", "clinic", "hospital", "centre", "center"}
_UNITS |= {"site", "state", "county", "country", "district", "village", "city", "cluster", "psu"}
_UNITS |= {"herd", "litter", "animal", "rat", "chick", "plant", "tree", "plot", "block", "batch"}
_UNITS |= {"plate", "item", "store", "unit", "case", "obs", "row", "sample", "study", "pair"}
_UNITS |= {"brood", "nest", "location", "mother", "team", "lot", "wafer"}
# Such as `schid` and `zipcode`, but not `paid`, `acid` or `opioid`.
_JOINED_ID = re.compile(r"\w*code|(?!\w*(a|o|u|ac|lip|rap|br|gr|k|um|ol|val|cov|rb)id$)\w+id")


def words(name: object) -> list[str]:
    """The words of a column's name, in lower case: `userID_2` has `user`, `id` and `2`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W_]+", parted.casefold())


def names_a_unit(column: object) -> bool:
    """Whether a name is such as `school` or `patient_no`."""
    name = words(column)
    return bool(name) and name[0] in _UNITS and set(name[1:]) <= {"no", "num", "number"}


def role(column: "pd.Series[Any]") -> Role:
    """Labels are `identifiers` if most stand once, and `groups` if they recur."""
    known = column.dropna()
    distinct = known.nunique()
    if distinct < 2:
        return "one value" if distinct else "empty"
    if column.dtype.kind in "mM":
        return "dates" if column.dtype.kind == "M" else "times of day"
    recurs = distinct <= len(known) / 2
    is_number = column.dtype.kind in "iuf"
    if is_number and not np.isfinite(known).all():
        return "numbers, some infinite"
    if not is_number and _PERSONAL & set(words(column.name)[-1:]):
        return "identifiers"
    if distinct > 2 and is_label(known):
        return "groups" if recurs else "identifiers"
    if is_number:
        is_counter = distinct == len(column) >= 10 and (column.diff().dropna() == 1).all()
        return "row numbers" if is_counter and column.iloc[0] in (0, 1) else "numbers"
    if distinct <= MOST_LEVELS and (distinct <= 0.75 * len(known) or column.dtype == bool):
        return "categories"
    return "groups" if recurs else "text"


def is_label(known: "pd.Series[Any]") -> bool:
    """Whether the name, or the look of long codes, says that its values only tell units apart."""
    name, is_number = words(known.name), known.dtype.kind in "iuf"
    if not name or (is_number and not (known % 1 == 0).all()):
        return False
    if (
        name[-1] in _IDS | _PERSONAL
        or name[0] in ("id", "unnamed")
        or _JOINED_ID.fullmatch(name[-1])
    ):
        return True
    if names_a_unit(known.name):
        sizes = known.value_counts()
        # Years of `school` and stays in `hospital` begin at zero, and some are far commoner.
        is_amount = is_number and known.min() == 0 and sizes.max() > 20 * sizes.min()
        return not is_amount and len(sizes) >= (5 if is_number else MOST_LEVELS + 1)
    if not is_number or known.min() < 1e8 or not known.is_unique:
        return False
    return len(str(int(known.min()))) == len(str(int(known.max()))) and bool((known % 10).any())
