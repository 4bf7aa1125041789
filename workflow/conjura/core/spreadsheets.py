"""The apostrophe that stops a spreadsheet from running a cell of a CSV file as a formula."""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|inf)$"


def guard(cells: pa.Array) -> pa.Array:
    """The text cells, with an apostrophe before each that would run."""
    return pc.if_else(_would_run(cells), pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def unguard(cells: pa.Array) -> pa.Array:
    """The text cells, without the apostrophes that `guard` adds."""
    is_marked = pc.starts_with(cells, "'")
    if not pc.any(is_marked).as_py():
        return cells
    rest = pc.utf8_slice_codeunits(cells, 1)
    return pc.if_else(pc.and_(is_marked, _would_run(rest)), rest, cells)


def _would_run(cells: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _PLAIN_NUMBER)
    )
