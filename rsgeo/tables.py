"""CSV files, as spreadsheets save and open them."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from rsgeo.errors import DataError
from rsgeo.files import staged

MAX_BYTES = 128 * 2**20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_table(path: Path) -> list[dict[str, str]]:
    """The rows that hold anything, keyed by their lower-case headings."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is larger than {MAX_BYTES // 2**20} MiB, the limit for a CSV.")
        text = path.read_text(encoding="utf-8-sig")
        # Spreadsheets separate by semicolons where the decimal mark is a comma.
        separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        rows = [
            [cell.strip() for cell in row]
            for row in csv.reader(io.StringIO(text), delimiter=separator)
        ]
    except UnicodeDecodeError as error:
        raise DataError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except FileNotFoundError as error:
        raise DataError(f"{path} does not exist.") from error
    except (OSError, csv.Error) as error:
        raise DataError(f"{path} can't be read as a table: {error}") from error
    headings, *rows = [row for row in rows if any(row)] or [[]]
    headings = [heading.lower() for heading in headings]
    for row in rows:
        if any(row[len(headings) :]):
            raise DataError(
                f"{path} has a row with more cells than headings: {separator.join(row)}"
            )
    return [dict(zip(headings, row + [""] * len(headings), strict=False)) for row in rows]


def column_of(rows: Sequence[dict[str, str]], names: Sequence[str]) -> str | None:
    return next((name for name in names if rows and name in rows[0]), None)


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with staged(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name such as "=SUM(A1)"."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
