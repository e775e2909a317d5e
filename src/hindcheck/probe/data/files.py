"""Data files as tables of cells, and copies of them in which only some cells differ."""

import csv
import io
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from hindcheck.arrays import Ints
from hindcheck.probe.data.cells import as_numbers
from hindcheck.probe.data.times import NO_TIME, as_dates
from hindcheck.probe.inside.sheets import column_of
from hindcheck.readers import dates, numbers

Changes = Mapping[Hashable, tuple[Ints, Any]]
"""For each column, some rows and their new cells."""

_NOT_TABLES = re.compile(
    r"(?i)\.(pyc?|ipynb|jsonl?|ya?ml|toml|ini|cfg|md|html?|xml|log|env|lock|mplstyle|png|jpe?g|pdf"
    r"|xls[xmb]?|ods|pkl|pickle|joblib|np[yz]|h5|hdf5?|keras|pth?|ckpt|bin|db|sqlite3?|feather)$"
)
_SPACES = " "
_BYTE_ORDER_MARKS = {BOM_UTF8: "utf-8-sig", BOM_UTF16_LE: "utf-16", BOM_UTF16_BE: "utf-16"}


class TextFile:
    """Delimited text. Titles, headers, footers and unaltered rows are kept as they are."""

    def __init__(self, path: Path) -> None:
        with get_handle(path, "rb", compression="infer", is_text=False) as handles:
            content = handles.handle.read()
        # Bytes that are not UTF-8 pass through unread, so no other encoding needs to be known.
        marks = (name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark))
        self.encoding = next(marks, "utf-8")
        text = content.decode(self.encoding, "surrogateescape")
        self.lines = io.StringIO(text, newline="").readlines()
        self.delimiter = next(filter(self._fits, ("\t", ";", "|", ",", _SPACES)), ",")
        records = list(self._records(self.lines, self.delimiter))
        width = Counter(len(cells) for cells, _ in records if cells).most_common(1)[0][0]
        full = [number for number, (cells, _) in enumerate(records) if len(cells) >= width]
        first = next(number for number in full if _holds_data(records[number][0]))
        header = [records[number][0] for number in full if number < first]
        self.records = [record for record in records[first:] if any(record[0])]
        cells = [(cells + [""] * width)[:width] for cells, _ in self.records]
        self.frame = pd.DataFrame(cells, columns=_names(header, width), dtype=object)

    def write(self, changes: Changes, path: Path) -> None:
        altered: dict[int, list[str]] = {}
        for name, (rows, new) in changes.items():
            column = list(self.frame).index(name)
            for row, cell in zip(rows.tolist(), new, strict=True):
                altered.setdefault(row, list(self.records[row][0]))[column] = cell
        lines = self.lines.copy()
        for row, cells in altered.items():
            span = self.records[row][1]
            ending = lines[span[-1]][len(lines[span[-1]].rstrip("\r\n")) :]
            line = self._joined(cells, lines[span[0]]) + ending
            lines[span.start : span.stop] = [line] + [""] * (len(span) - 1)
        with get_handle(path, "wb", compression="infer", is_text=False) as handles:
            handles.handle.write("".join(lines).encode(self.encoding, "surrogateescape"))

    def _joined(self, cells: list[str], old: str) -> str:
        if self.delimiter == _SPACES:
            new = iter(cells)
            return re.sub(r"\S+", lambda _: next(new), old.rstrip("\r\n"))
        line = io.StringIO()
        csv.writer(line, delimiter=self.delimiter, lineterminator="").writerow(cells)
        return line.getvalue()

    def _fits(self, delimiter: str) -> bool:
        """Whether a delimiter cuts the middle of the file into rows of one length."""
        middle = self.lines[len(self.lines) // 2 :][:20]
        rows = [cells for cells, _ in self._records(middle, delimiter) if any(cells)]
        widths = Counter(map(len, rows)).most_common(1)
        even = bool(widths) and widths[0][0] > 1 and widths[0][1] >= 0.7 * len(rows)
        return even and any(map(_holds_data, rows))

    @staticmethod
    def _records(lines: Sequence[str], delimiter: str) -> Any:
        """Each row's cells, and the lines that it spans."""
        if delimiter == _SPACES:
            yield from ((line.split(), range(n, n + 1)) for n, line in enumerate(lines))
            return
        reader, start = csv.reader(lines, delimiter=delimiter), 0
        for cells in reader:
            yield cells, range(start, reader.line_num)
            start = reader.line_num


class ParquetFile:
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet as pq

        self.arrow = pq.ParquetFile(path).read()
        self.frame = self.arrow.to_pandas(ignore_metadata=True)

    def write(self, changes: Changes, path: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        arrow = self.arrow
        for name, (rows, new) in changes.items():
            cells = self.frame[name].copy()
            cells.iloc[rows] = new
            place = arrow.column_names.index(name)
            column = pa.array(cells).cast(arrow.field(place).type, safe=False)
            arrow = arrow.set_column(place, arrow.field(place), column)
        pq.write_table(arrow, path)


def open_file(path: Path) -> TextFile | ParquetFile | None:
    """None for a file that is no table, or whose format is altered as a library reads it."""
    if _NOT_TABLES.search(path.name):
        return None
    try:
        with path.open("rb") as file:
            start = file.read(4096)
        if start.startswith(b"PAR1"):
            return ParquetFile(path)
        packed = path.suffix.lower() in (".gz", ".zip", ".bz2", ".xz")
        is_text = packed or b"\0" not in start or start.startswith(tuple(_BYTE_ORDER_MARKS))
        return TextFile(path) if is_text else None
    except (OSError, ValueError, IndexError, StopIteration, csv.Error):
        return None


def read_columns(path: Path) -> dict[str, Any] | None:
    """A file's columns as numbers, dates or text, without the rows that are only a footer."""
    if file := open_file(path):
        frame = file.frame
    elif path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        frame = pd.read_excel(path, engine="calamine")
    elif path.suffix == ".npy":
        frame = pd.DataFrame(np.load(path))
    else:
        return None
    columns: dict[str, Any] = {}
    keep = np.ones(len(frame), dtype=bool)
    for name, cells in frame.items():
        if (times := as_dates(cells, name)) is not None:
            keep &= (times != NO_TIME) | any(
                column.dtype.kind == "M" for column in columns.values()
            )
            columns[str(name)] = times.view("datetime64[ns]")
        elif cells.dtype == object and (parsed := as_numbers(cells)):
            whole = cells.astype(str).str.fullmatch(r"-?\d{1,15}").all()
            columns[str(name)] = parsed[0].astype(np.int64) if whole else parsed[0]
        else:
            columns[str(name)] = column_of(cells)
    return {name: values[keep] for name, values in columns.items()}


def _holds_data(cells: Sequence[str]) -> bool:
    """A row of 0, 1, 2 is the header that pandas gives to unnamed columns."""
    filled = [cell for cell in cells if cell.strip()]
    if filled == [str(number) for number in range(len(filled))]:
        return False
    return any(numbers.is_number(cell) or dates.is_date(cell) for cell in filled[:3] + filled[-1:])


def _names(header: Sequence[Sequence[str]], width: int) -> list[str]:
    """The first row that names most columns, joined with the rows below it if names repeat."""
    header = [row for row in header if sum(map(bool, row)) > width / 2 or width <= 2]
    if not header:
        return [f"column {number + 1}" for number in range(width)]
    if len(set(header[0][:width])) == width:
        header = header[:1] if width > 1 else header[-1:]
    names = [" ".join(parts).strip() for parts in zip(*header, strict=False)][:width]
    names = [name.encode(errors="replace").decode() for name in names]
    return [name + " " * names[:number].count(name) for number, name in enumerate(names)]
