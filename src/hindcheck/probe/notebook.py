"""Hand a notebook to a run as Python, and say what of it was not run."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten

from hindcheck._util.errors import AuditError
from hindcheck._util.notebooks import as_python, parse_notebook
from hindcheck._util.text import decode
from hindcheck._util.wording import shown
from hindcheck.probe.inside.records import Skipped
from hindcheck.probe.result import location_of

_LONGEST_COMMAND = 60  # characters quoted, so that a note fits on a line


def code_cells(path: Path) -> dict[int, str]:
    """Each code cell as Python, by its number. Raises `AuditError` for what is no such notebook."""
    try:
        notebook = parse_notebook(decode(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise AuditError(f"{shown(path)} cannot be read: {error}.") from error
    if not notebook.is_python:
        raise AuditError(f"{shown(path)} is in {notebook.language}. The probe runs only Python.")
    return {number: as_python(cell) for number, cell in notebook.cells.items()}


def notes(skipped: Sequence[Skipped]) -> list[str]:
    """A line for each command that was skipped."""
    return [f"Skipped: {_described(each)}" for each in skipped]


def obstacles(skipped: Sequence[Skipped]) -> list[str]:
    """Why there can be no pass, for each skipped command that would have run the user's code."""
    return [
        f"The code that was run shows no leak, but the probe skipped {_described(each)}, which "
        "runs more. Put that code in a plain cell, or run its file with %run."
        for each in skipped
        if each.runs_code
    ]


def _described(skipped: Skipped) -> str:
    text = shorten(skipped.text, _LONGEST_COMMAND, placeholder=" ...")
    return f"`{text}` at {location_of(*skipped.site)}"
