"""Parquet, a column at a time, so that the table is in memory only once."""

from collections.abc import Iterable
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
        metadata = parquet.read_metadata(path)
        check_shape(metadata.num_rows, metadata.num_columns)
        schema = metadata.schema.to_arrow_schema()
        text = [each.name for each in schema if each.type in (pa.string(), pa.large_string())]
        with parquet.ParquetFile(path, metadata=metadata, read_dictionary=text) as file:
            return to_frame((_name(n), file.read([n]).column(0)) for n in schema.names)
    except pa.ArrowException as error:
        raise AuditError(f"it is not a whole Parquet file ({error}).") from error


def to_frame(columns: Iterable[tuple[str, Any]]) -> pd.DataFrame:
    """Convert Arrow columns. Each is freed as soon as it is done, unless the caller holds it."""
    converted = {}
    for name, column in columns:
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
