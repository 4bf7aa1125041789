"""Numbers as people write them: decimal commas, grouped thousands, signs and units."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conjura.core.arrays import Integers, Mask
from conjura.data.cells.missing import NOTHING
from conjura.data.grid import Converted, Unclear, how_to_set, matches

_CURRENCY = r"(?:US\$|R\$|[$€£¥₫₹₩]|USD|EUR|GBP|CHF|VND|Rp)"
# Where these are spent, a point groups thousands.
_POINT_GROUPS = re.compile(r"R\$|[€₫đ]|EUR|VN[DĐ]|đồng|Rp")
_UNIT = rf"{_CURRENCY}|%|°[CF]?|đ|[kmμ]?g|[kcm]?m|m?[lL]|lbs?|m?s|min|h| [^\d\s]\S{{0,11}}"
_NUMBER = (
    rf"^(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY}?) ?(?P<minus>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))"
)
_FACTORS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "-": -1.0}
"""The suffixes with a second reading: kelvin, molar, bytes, and the open band 1935-."""
# A number with a sign of doubt or a spreadsheet's apostrophe; a decimal with a flag or an error.
_NEARLY_NUMBER = (
    r"^[<>≤≥~≈?=']* ?[-+]?[.,]?\d+([.,]\d*)?( ?[*?+%†])?$"
    r"|^[-+]?\d+[.,]\d+([dD][-+]\d+|[a-zA-Z*]{1,3}| ?(±|\+/-|[(\[]).*)$|" + NOTHING
)
_PADDED = r"^0\d{2,}\.\d"
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_OTHER = {".": ",", ",": "."}


def _grammar(mark: str) -> str:
    point, group = re.escape(mark), re.escape(_OTHER[mark])
    whole = rf"\d+|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    return rf"^[-+]?((({whole})({point}\d*)?|{point}\d+)([eE][-+]?\d+)?|(?i:inf(inity)?))$"


_GRAMMAR = {mark: _grammar(mark) for mark in _OTHER}


@dataclass(frozen=True)
class Marks:
    """What a file says about its decimal mark."""

    given: str | None = None
    seen: frozenset[str] = frozenset()
    """The marks of numbers that can be read in one way only."""
    separator: str | None = None

    def of_unclear(self, sign: str) -> str | None:
        """The decimal mark of a column whose only clue is `1.234` or `1,234`, if it is safe."""
        if sign == ".":
            is_safe = "," not in self.seen and (self.separator != ";" or "." in self.seen)
            return "." if is_safe else None
        if len(self.seen) == 1:
            return next(iter(self.seen))
        return "." if self.separator == "," and not self.seen else None

    @property
    def are_plain(self) -> bool:
        return (self.given or self.of_unclear(".")) == "."


def marks_in(cells: pa.Array) -> frozenset[str]:
    """The decimal marks that some of `cells` prove."""
    cells = pc.utf8_trim_whitespace(cells.filter(matches(cells, r"[.,]\d|\d[.,]")))
    if not len(cells):
        return frozenset()
    point, comma = (matches(cells, _GRAMMAR[mark]) for mark in ".,")
    proofs = {".": point & ~comma, ",": comma & ~point}
    return frozenset(mark for mark, proof in proofs.items() if proof.any())


def shows_decimals(lines: str, mark: str) -> bool:
    """Whether plain numbers, one on each line, cannot be grouped thousands or codes like 008.5."""
    proof = rf"(?m)[{mark}](\d\d?|\d{{4,}})$|^-?(0|\d{{4,}})?[{mark}]|[{mark}]\d+[eE]"
    return bool(re.search(proof, lines)) and not re.search(f"(?m){_PADDED}", lines)


def read_numbers(
    cells: pa.Array, counts: Integers, name: str, marks: Marks, suffixes: dict[str, float]
) -> Converted | Unclear | None:
    """Distinct `cells` as numbers; None if they are not mostly numbers."""
    parts = _split(cells, [*_FACTORS, *suffixes])
    fits = {mark: matches(parts["digits"], _GRAMMAR[mark]) for mark in marks.given or ".,"}
    if (is_scaled := matches(parts["scale"], ".")).any():  # 1e3K is no number
        fits = {
            mark: fit & ~(is_scaled & matches(parts["digits"], "(?i)[ef]"))
            for mark, fit in fits.items()
        }
    is_number = np.logical_or.reduce(list(fits.values()))
    units = pc.binary_join_element_wise(parts["currency"], parts["unit"], "")
    if not (is_number.all() or _mostly(is_number | matches(cells, _NEARLY_NUMBER), counts)):
        return None
    scales = set(pc.unique(parts["scale"]).drop_null().to_pylist()) - {""}
    if _are_labels(parts["digits"], units, scales.difference(suffixes)):
        return None

    mark = max(fits, key=lambda mark: counts[fits[mark]].sum())
    unit = _commonest(units, counts * is_number)
    is_bare_zero = np.asarray(pc.equal(cells, "0"))
    good = fits[mark] & (np.asarray(pc.equal(units, unit).fill_null(False)) | is_bare_zero)
    if not good.all():
        return stray(cells, counts, good, name, "a number like the others")
    if unclear := sorted(scales.difference(suffixes, _sure_powers(cells, scales))):
        return _unclear_suffix(unclear[0], pc.index(parts["scale"], unclear[0]).as_py(), name)
    if matches(cells, r"^\(.*\)$").all() and suffixes.get(")") != -1:
        problem = (
            "and nothing without brackets, which may or may not mean negative. If they do, add "
            f"{how_to_set('suffixes', {')': -1})}. Otherwise name {name!r} in the setting `text`."
        )
        return Unclear(0, problem, r"\(.*\)")
    if not marks.given and (padded := matches(cells, _PADDED)).any():
        problem = (
            f"which may be a code or a number. For codes, add {how_to_set('text', [name])}. "
            "For numbers, give '.' to the setting `decimal`."
        )
        return Unclear(int(padded.argmax()), problem, _PADDED + ".*")
    if not marks.given and (either := matches(parts["digits"], _EITHER_WAY)).any():
        at = int(either.argmax())
        chosen = _settle(parts["digits"], at, fits, marks, unit)
        if chosen is None:
            return _either_way(parts["digits"][at].as_py(), at)
        mark = chosen
    factors = {scale: (_FACTORS | suffixes)[scale] for scale in sorted(scales)}
    notes = [f"{scale} read as times {factor:,.15g}" for scale, factor in factors.items()]
    if unit:
        notes.append(f"read as numbers in {unit}")
    return Converted(_convert(parts, mark, factors), ", ".join(notes) or None)


def _sure_powers(cells: pa.Array, scales: set[str]) -> set[str]:
    """K and M together are thousands and millions, but a whole B beside K may be bytes."""
    powers = scales & set("kKMB")
    if len({_FACTORS[scale] for scale in powers}) < 2:
        return set()
    may_be_bytes = not scales.isdisjoint("kK") and not matches(cells, r"[.,]\d+B").any()
    return powers - {"B"} if may_be_bytes else powers


def _unclear_suffix(suffix: str, at: int, name: str) -> Unclear:
    factor = int(_FACTORS[suffix])
    meanings = "a minus sign, or an open band" if factor < 0 else f"times {factor:,}, or a unit"
    otherwise = "" if factor < 0 else "; for a unit, give 1"
    problem = (
        f"whose {suffix!r} may be {meanings}. For the first, add "
        f"{how_to_set('suffixes', {suffix: factor})}{otherwise}. "
        f"If the column holds categories, name {name!r} in the setting `text`."
    )
    return Unclear(at, problem, rf".*\d ?{suffix}.*")


def _split(cells: pa.Array, suffixes: list[str]) -> dict[str, pa.Array]:
    """Each cell's sign, digits, scale and unit; null where it has no such form."""
    # Capturing groups is slow, so cells that are nothing but digits are spared it.
    is_dressed = pa.array(~matches(cells, r"^-?[.,]?\d([\d.,]*\d)?$"))
    dressed = cells.filter(is_dressed)
    if not pc.all(pc.string_is_ascii(dressed), min_count=0).as_py():
        dressed = pc.utf8_normalize(dressed, "NFKC")
        for sign, plain in (("[−–]", "-"), ("’", "'"), ("∞", "inf")):
            dressed = pc.replace_substring_regex(dressed, sign, plain)
    dressed = pc.replace_substring_regex(dressed, r"^\((.*\d.*)\)$", r"-\1")
    # Only a suffix that the user has named may stand apart; otherwise 5 M is 5 in the unit M.
    scale = "|".join(rf"\Q{suffix}\E" for suffix in sorted(suffixes, key=len, reverse=True))
    for suffix in suffixes[len(_FACTORS) :]:
        dressed = pc.replace_substring_regex(dressed, rf" (\Q{suffix}\E)$", r"\1")
    found = pc.extract_regex(dressed, rf"{_NUMBER}(?P<scale>{scale}|)(?P<unit> ?(?:{_UNIT}))?$")
    nothing = pa.repeat("", len(cells))
    parts = {
        name: pc.replace_with_mask(cells if name == "digits" else nothing, is_dressed, part)
        for name, part in zip(found.type.names, found.flatten(), strict=True)
    }
    return parts | {"unit": pc.utf8_trim_whitespace(parts["unit"])}


def _mostly(chosen: Mask, counts: Integers) -> bool:
    """Half of the cells; or, since one word for "missing" may fill many, of the distinct ones."""
    return bool(2 * counts[chosen].sum() >= counts.sum() or chosen.sum() > 2 * (~chosen).sum())


def _are_labels(digits: pa.Array, units: pa.Array, scales: set[str]) -> bool:
    """Whole numbers with several words ("12 High", "3 Mill") or one letter ("1B") name things."""
    words = pc.unique(units).drop_null().to_pylist()
    is_worded = scales == {"B"} or (len(words) > 3 and "" not in words)
    return is_worded and not matches(digits, "[.,]").any()


def _commonest(values: pa.Array, counts: Integers) -> str:
    coded = values.fill_null("").dictionary_encode()
    return str(coded.dictionary[int(np.bincount(coded.indices, counts).argmax())].as_py())


def _settle(
    digits: pa.Array, at: int, fits: dict[str, Mask], marks: Marks, unit: str
) -> str | None:
    """The decimal mark of a column in which cell `at` could be read either way."""
    sign = digits[at].as_py()[-4]
    possible = [mark for mark in fits if fits[mark].all()]
    if len(possible) == 2:
        if sign == "." and (_POINT_GROUPS.fullmatch(unit) or _may_be_grouped(digits)):
            return None
        return None if matches(digits, re.escape(_OTHER[sign])).any() else marks.of_unclear(sign)
    mark = possible[0]
    # Beside 2,6 the cell 25.461 is still unclear; beside 1.234,5 it is not.
    is_grouped = matches(digits, rf"\{sign}\d+[.,]").any()
    return mark if mark == sign or is_grouped or marks.of_unclear(sign) == mark else None


def _may_be_grouped(digits: pa.Array) -> bool:
    """Whoever writes 1.200 for a decimal also writes 950.000, not 950."""
    if not matches(digits, r"^[1-9]\d{0,2}$").any():
        return False
    return bool(matches(digits, r"\.\d\d0$|^\d{3}$").any())


def _either_way(cell: str, at: int) -> Unclear:
    sign = cell[-4]
    return Unclear(
        at,
        f"which may be {cell.replace(',', '.')} or {cell.replace(sign, '')}. For the second, say "
        f"that the decimal mark is {_OTHER[sign]!r}: {how_to_set('decimal', _OTHER[sign])}. "
        f"For the first, give {sign!r}.",
        r".*\d[.,]\d{3}\D*",
    )


def stray(cells: pa.Array, counts: Integers, good: Mask, name: str, wanted: str) -> Unclear:
    """The doubt about a column in which some cells are not what the others are."""
    strays = cells.filter(~good)[:50].to_pylist()
    total = int(counts[~good].sum())
    others = f" ({total:,} cells are not)" if total > 1 else ""
    zero = " If it means 0, say so in a `recode` step." if re.match(NOTHING, strays[0]) else ""
    return Unclear(
        int(good.argmin()),
        f"which is not {wanted}{others}. "
        f"Correct the file; or, if that means missing, add {how_to_set('na', strays[:5])}.{zero} "
        f"If the column holds categories, name {name!r} in the setting `text` instead.",
        strays,
    )


def _convert(parts: dict[str, pa.Array], mark: str, factors: dict[str, float]) -> pa.Array:
    digits = parts["digits"]
    for sign, plain in ((_OTHER[mark], ""), ("'", ""), (" ", ""), (",", ".")):
        digits = pc.replace_substring(digits, sign, plain)
    sign = pc.binary_join_element_wise(parts["sign"], parts["minus"], "")
    sign = pc.if_else(pc.match_substring(sign, "-"), "-", "")
    text = pc.binary_join_element_wise(sign, digits, "")
    if not factors:
        return text.cast(pa.int64() if matches(text, r"^-?\d{1,18}$").all() else pa.float64())
    # The power of ten goes into the text, so that 480.54K is exactly 480540.
    scale = pc.index_in(parts["scale"], pa.array(["", *factors]))
    leads, powers = zip(*(f"{one:.15e}".split("e") for one in factors.values()), strict=True)
    power = pa.array(["", *(f"e{power}" for power in powers)]).take(scale)
    numbers = pc.binary_join_element_wise(text, power, "").cast(pa.float64())
    return pc.multiply(numbers, pa.array([1.0, *map(float, leads)]).take(scale))
