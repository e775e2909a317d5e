"""`hindcheck init [DIR]`."""

import argparse
from pathlib import Path

from hindcheck.config import FILE_NAME, config_in
from hindcheck.drafting import draft
from hindcheck.findings import AuditError
from hindcheck.report.digest import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="DIR", default=Path(), type=Path)
    parser.add_argument("--print", action="store_true", help="print the draft, and write nothing")


def run(options: argparse.Namespace) -> int:
    if not options.print and (existing := config_in(options.folder)):
        raise AuditError(f"{existing} already sets up hindcheck. --print shows a fresh draft.")
    found, path = draft(options.folder), options.folder / FILE_NAME
    if options.print:
        print(found, end="")
        return 0
    try:
        path.write_text(str(found), encoding="utf-8")
    except OSError as error:
        raise AuditError(f"{path} cannot be written: {error.strerror}.") from error
    print(f"Wrote {path}")
    for entry in found.entries:
        left_out = f" (left as a comment. {entry.doubt})" if entry.doubt else ""
        print(plain(f"  {entry.table} {entry.subject}{left_out}"))
    if all(entry.doubt for entry in found.entries):
        print("Nothing is listed yet. Fill it in, then run `hindcheck audit`.")
    else:
        print("Look it over, then run `hindcheck audit`, which runs each pipeline several times.")
    return 0
