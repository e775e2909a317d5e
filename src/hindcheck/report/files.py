"""Reports on disk. The file's ending chooses the format."""

from os import PathLike
from pathlib import Path

from hindcheck.auditing import Audit
from hindcheck.findings import AuditError
from hindcheck.report.as_json import to_json
from hindcheck.report.markdown import to_markdown

_OPENINGS = {
    ".html": b"<!doctype html>\n",
    ".md": b"## hindcheck: ",
    ".json": b'{"findings": [',
}


def report_path(name: str | PathLike[str]) -> Path:
    """Refuses, before any long audit, an unknown format or a file that is not an earlier report."""
    path = Path(name)
    opening = _OPENINGS.get(path.suffix.lower())
    if opening is None:
        raise AuditError(f"A report's name ends in .html, .md or .json, and {path} does not.")
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(1000)
        ours = head.startswith(opening) and (opening != _OPENINGS[".html"] or b"hindcheck" in head)
        if head and not ours:
            raise AuditError(f"{path} exists and is not a report, so it is not overwritten.")
    return path


def write_report(audit: Audit, name: str | PathLike[str], *, verbose: bool = False) -> None:
    """Write the audit as a page with charts (.html), as Markdown (.md) or as JSON (.json)."""
    path = report_path(name)
    match path.suffix.lower():
        case ".html":
            from hindcheck.report.page import to_html

            text = to_html(audit, verbose=verbose)
        case ".md":
            text = to_markdown(audit, verbose=verbose)
        case _:
            text = to_json(audit)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
