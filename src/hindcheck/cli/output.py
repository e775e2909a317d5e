"""The output options that every auditing command shares."""

import argparse
import io
import sys
from contextlib import nullcontext
from pathlib import Path

from hindcheck.auditing import Audit
from hindcheck.findings import AuditError, Finding, Status
from hindcheck.report import github
from hindcheck.report.as_json import to_json
from hindcheck.report.digest import lines_of
from hindcheck.report.files import report_path, write_report


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=["text", "json"], default="text")
    group.add_argument(
        "--report",
        metavar="FILE",
        type=_report_path,
        action="append",
        default=[],
        help="also write a page with charts (.html), Markdown (.md) or JSON (.json)",
    )
    group.add_argument(
        "-v", "--verbose", action="store_true", help="list every finding and every score"
    )


def publish(audit: Audit, options: argparse.Namespace) -> int:
    """Write the audit as the options ask, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if options.format == "json":
        print(to_json(audit))
    else:
        from hindcheck.report.terminal import show

        with github.commands_stopped() if github.in_actions() else nullcontext():
            show(audit, verbose=options.verbose)
    return audit.exit_code if _deliver(audit, options) else audit.exit_code or 2


def refuse(error: AuditError, options: argparse.Namespace) -> int:
    """Say why the audit could not be done, in each form asked for: no old report must survive."""
    print("hindcheck: " + "\n  | ".join(lines_of(str(error))), file=sys.stderr)
    if hasattr(options, "report"):
        audit = Audit([Finding("input", Status.ERROR, options.command, str(error))])
        if options.format == "json":
            print(to_json(audit))
        _deliver(audit, options)
    return 2


def _deliver(audit: Audit, options: argparse.Namespace) -> bool:
    """Write the annotations and the reports, and say whether that worked."""
    try:
        if github.in_actions():
            # The runner reads both streams, and JSON has standard output to itself.
            stream = sys.stderr if options.format == "json" else sys.stdout
            stream.writelines(f"{line}\n" for line in github.annotations(audit))
            github.write_summary(audit)
        for path in options.report:
            write_report(audit, path, verbose=options.verbose)
            print(f"Wrote {path}", file=sys.stderr)
    except OSError as error:
        print(f"hindcheck: {error.filename} cannot be written: {error.strerror}.", file=sys.stderr)
        return False
    return True


def _report_path(name: str) -> Path:
    try:
        return report_path(name)
    except AuditError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
