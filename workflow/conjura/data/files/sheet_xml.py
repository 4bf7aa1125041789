"""What calamine does not report: formulas with no result in xlsx, and merged cells in ods."""

import posixpath
import re
from xml.etree import ElementTree
from zipfile import ZipFile

Place = tuple[int, int]
"""A row and a column, counting from 0."""

_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def sheet_xml(archive: ZipFile, name: str) -> bytes:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheet = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
    key = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return archive.read(posixpath.join("/xl", target).lstrip("/"))


def uncomputed(archive: ZipFile, xml: bytes) -> list[Place]:
    """The formulas that a program wrote and no spreadsheet has worked out."""
    if xml.find(b"f", xml.find(b"sheetData>"), xml.rfind(b"sheetData>")) < 0:
        return []  # no <f> among the cells, which spares a large sheet the search
    formulas = _FORMULA.findall(xml)
    # XlsxWriter stores 0 for every result, and asks for a calculation on opening.
    are_stand_ins = {result for _, result in formulas} == {b"0"} and (
        b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    )
    places = (
        re.search(rb'\br="([A-Z]+)(\d+)"', cell)
        for cell, result in formulas
        if are_stand_ins or not (result or b't="str"' in cell)
    )
    return [(int(place[2]) - 1, column_number(place[1]) - 1) for place in places if place]


def merged_in_ods(content: bytes, name: str) -> list[tuple[Place, Place]]:
    """The first and last cell of each merged range."""
    if not re.search(rb'-spanned="(?!1")', content):
        return []

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    sheets = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    sheet = next(sheet for sheet in sheets if sheet.get(f"{_TABLE}name") == name)
    ranges, top = [], 0
    for row in sheet.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            last = top + count(cell, "rows-spanned") - 1, left + count(cell, "columns-spanned") - 1
            if last != (top, left):
                ranges.append(((top, left), last))
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return ranges
