"""The output options that every auditing command shares."""

import argparse
import sys

from hindcheck.auditing import Audit
from hindcheck.findings import AuditError, Finding, Status
from hindcheck.report.as_json import to_json


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["text", "json"], default="text")


def publish(audit: Audit, options: argparse.Namespace) -> int:
    """Write the audit as the options ask, and return its exit code."""
    if options.format == "json":
        print(to_json(audit))
    else:
        from hindcheck.report.terminal import show

        show(audit)
    return audit.exit_code


def refuse(error: AuditError, options: argparse.Namespace) -> int:
    """Say why the audit could not be done. A program that asked for JSON still gets its object."""
    print(f"hindcheck: {error}", file=sys.stderr)
    if getattr(options, "format", None) == "json":
        print(to_json(Audit([Finding("input", Status.ERROR, options.command, str(error))])))
    return 2
