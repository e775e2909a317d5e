"""Parquet, a column at a time, so that the table is in memory only once."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hindcheck.findings import AuditError
from hindcheck.readers.formats.limits import check_shape
from hindcheck.readers.table import Table

MAX_BYTES = 8_000_000_000


def read(path: Path, table: Table) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            names = file.schema_arrow.names
            check_shape(file.metadata.num_rows, len(names))
            parts = [to_frame({_name(n): file.read([n]).column(0)}) for n in names]
    except pa.ArrowException as error:
        raise AuditError(f"it is not a whole Parquet file ({error}).") from error
    return pd.DataFrame({name: part[name] for part in parts for name in part}, copy=False)


def to_frame(columns: dict[str, Any]) -> pd.DataFrame:
    """Convert Arrow columns, and give back each one's memory as soon as it is done."""
    converted = {}
    for name in list(columns):
        column = columns.pop(name)
        if pa.types.is_binary(column.type):
            raise UnicodeError
        converted[name] = column.to_pandas(
            strings_to_categorical=True, date_as_object=False, memory_pool=pa.system_memory_pool()
        )
        del column
        pa.default_memory_pool().release_unused()
    return pd.DataFrame(converted, copy=False)


def _name(stored: str) -> str:
    return stored.replace("__index_level_", "unnamed ").removesuffix("__")
