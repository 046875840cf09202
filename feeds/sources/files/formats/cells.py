"""The cells of Excel's two formats, as text.

calamine is built for speed, but gives no cell's layout, without which 00123 loses its zeros.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, lru_cache, partial
from io import StringIO
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from feeds.base.errors import Failure, FeedportError, Side
from feeds.sources.files.formats.base import CHUNK_SIZE, File
from feeds.sources.limits import MAX_WORKBOOK_SIZE, check_size

XLSX_MARK, XLS_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
NO_RESULT = re.compile(rb"</f>(<v ?/>|<v></v>)?</c>")
# openpyxl warns of each feature that it would lose on saving.
warnings.filterwarnings("ignore", module="openpyxl")


class Native(str):
    """The text of a cell that holds a number, a date or a truth value."""


class Faulty(str):
    """The text of a cell that holds an error, such as #REF!, or a formula with no result."""


Sheet = Callable[[], Iterator[list[str]]]


@contextmanager
def visible_sheets(file: File) -> Iterator[dict[str, Sheet]]:
    """Each gives its rows from the first, blank ones included. A hidden sheet is there only if it was asked for."""
    with file.unpacked() as path:
        with path.open("rb") as stream:
            mark = stream.read(4)
        if not mark:
            raise file.empty()
        if mark not in (XLSX_MARK, XLS_MARK):
            fix = "Save it from Excel as .xlsx, or, if it is text, set the source's `format` to csv."
            raise Failure(Side.SOURCE, f"{file.name} is not an Excel workbook.", fix)
        try:
            with (_xlsx if mark == XLSX_MARK else _xls)(path, file) as sheets:
                yield {name: rows for name, is_shown, rows in sheets if is_shown or file.source.sheet}
        except (FeedportError, MemoryError):
            raise
        except Exception as error:  # neither library has an error of its own for a damaged file
            raise file.damaged(f"it cannot be read as a workbook, or has a password ({error})") from error


@contextmanager
def _xlsx(path: Path, file: File) -> Iterator[list[tuple[str, bool, Sheet]]]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def text(cell: Any, written: Any) -> str:
        if cell.data_type == "e":
            return Faulty(cell.value)
        if written and written.data_type == "f" and cell.value is None and cell.data_type == "n":
            return Faulty(written.value if isinstance(written.value, str) else "=")
        # The format writes a control character, such as CR, as _x000D_.
        return unescape(cell.value) if isinstance(cell.value, str) else _text(cell.value, cell.number_format or "")

    def cells(title: str, *, data_only: bool) -> Iterator[Any]:
        sheet = book(data_only)[title]
        sheet.reset_dimensions()  # some programs state too few rows
        yield from sheet.iter_rows()

    def rows(title: str) -> Iterator[list[str]]:
        # openpyxl gives formulas or their results, never both.
        formulas = cells(title, data_only=False) if lacks_results else ()
        for row, written in zip_longest(cells(title, data_only=True), formulas, fillvalue=()):
            yield list(starmap(text, zip_longest(row, written)))

    @cache
    def book(data_only: bool) -> Any:
        stream = stack.enter_context(path.open("rb"))
        return stack.enter_context(closing(openpyxl.load_workbook(stream, read_only=True, data_only=data_only)))

    with ZipFile(path) as archive, ExitStack() as stack:
        size = sum(member.file_size for member in archive.infolist())
        check_size(file.name, size, path.stat().st_size, MAX_WORKBOOK_SIZE)
        lacks_results = any(_lacks_results(archive, name) for name in archive.namelist() if "worksheets/" in name)
        sheets = book(True).worksheets
        yield [(sheet.title, sheet.sheet_state == "visible", partial(rows, sheet.title)) for sheet in sheets]


def _lacks_results(archive: ZipFile, name: str) -> bool:
    """A program other than Excel may save formulas that nothing has worked out. They would look empty."""
    with archive.open(name) as stream:
        last = b""
        while chunk := stream.read(CHUNK_SIZE):
            if NO_RESULT.search(last := last[-20:] + chunk):
                return True
    return False


@contextmanager
def _xls(path: Path, file: File) -> Iterator[list[tuple[str, bool, Sheet]]]:
    import xlrd

    def text(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return Faulty(xlrd.error_text_from_code.get(cell.value, "#N/A"))
        if isinstance(value := cell.value, str):
            return value
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = xlrd.xldate_as_datetime(cell.value, book.datemode)
            value = value.time() if cell.value < 1 else value
        layout = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
        return _text(bool(value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else value, layout or "")

    def rows(sheet: Any) -> Iterator[list[str]]:
        return (list(map(text, row)) for row in sheet.get_rows())

    with xlrd.open_workbook(path, logfile=StringIO(), formatting_info=True, ragged_rows=True) as book:
        yield [(sheet.name, not sheet.visibility, partial(rows, sheet)) for sheet in book.sheets()]


def _text(value: object, layout: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return Native(str(value).lower())
    if isinstance(value, int | float):
        digits = str(value) if isinstance(value, int) else _denoised(value)
        # A layout such as 00000 is how a postcode keeps its zeros.
        return Native(digits.zfill(len(layout)) if digits.isdigit() and not layout.strip("0") else digits)
    if isinstance(value, datetime):
        return Native(_moment(value, layout))
    return Native(value.isoformat() if isinstance(value, date | time) else value)


@lru_cache(maxsize=10_000)
def _denoised(number: float) -> str:
    """Excel keeps 15 digits, and a subtraction such as 100.1 - 100 leaves noise even in those."""
    if round(number, 12) == round(number, 6):
        number = round(number, 6) + 0.0
    return format(Decimal(f"{number:.15g}"), "f")


def _moment(moment: datetime, layout: str) -> str:
    nearly = moment + timedelta(milliseconds=5)
    if ".0" not in layout and nearly.microsecond <= 10_000:  # a day's fraction seldom hits the second exactly
        moment = nearly.replace(microsecond=0)
    return str(moment.date() if moment.time() == time() and "h" not in layout.lower() else moment)
