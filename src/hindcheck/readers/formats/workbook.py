"""Excel and OpenDocument workbooks."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from hindcheck.findings import AuditError
from hindcheck.readers.formats.header import HEAD_ROWS, find_header
from hindcheck.readers.table import Table, text
from hindcheck.readers.words import FORECAST, listed

MAX_BYTES = 200_000_000


def read(path: Path, table: Table) -> pd.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    wanted = table.options.sheet
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if wanted and wanted not in names and len(names) > 1:
                raise AuditError(f"it has no sheet {wanted}, only {listed(names)}.")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in ([wanted] if wanted in names else names)
            }
    except CalamineError as error:
        raise AuditError(f"it is not a whole workbook ({error}).") from error

    frames = {}
    for name, rows in sheets.items():
        with suppress(AuditError):
            header = find_header([[text(cell) for cell in row] for row in rows[:HEAD_ROWS]])
            cells = [[None if c == "" else c for c in row] for row in rows[header.first_row :]]
            frames[name] = pd.DataFrame(cells, columns=header.names)
    if not frames:
        raise AuditError("it has no data rows: no sheet holds a table of numbers.")
    likely = [name for name, frame in frames.items() if any(map(FORECAST, frame.columns))]
    if len(likely := likely or list(frames)) > 1:
        raise AuditError(f"the sheets {listed(likely)} all hold tables: choose one with --sheet.")
    if len(names) > 1:
        table.notes.append(f"read the sheet {likely[0]}, one of {len(names)}.")
    return frames[likely[0]]
