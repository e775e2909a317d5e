"""The command line. Each command is a module with `configure(parser)` and `run(options)`."""

import argparse
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from hindcheck.findings import AuditError

COMMANDS = {
    "check": "audit forecast files as they are",
    "probe": "find the leak in a script or notebook, and name the line",
    "audit": "audit all that a project lists: files, claims, code and pipelines",
    "init": "draft a project's hindcheck.toml from its files",
    "explain": "say what a rule finds, why it matters and how to fix it",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0: nothing failed. 1: a check failed. 2: the audit could not be done."""
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="hindcheck", description="Audit forecasting claims.")
    parser.add_argument("--version", action="version", version=version("hindcheck"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported, so each pays for its own libraries alone.
        if name in arguments[:1]:
            command = import_module(f"{__name__}.{name}")
            command.configure(subparser)
    options = parser.parse_args(arguments)
    try:
        return int(command.run(options))
    except AuditError as error:
        from hindcheck.cli.output import refuse

        return refuse(error, options)
    except KeyboardInterrupt:
        print("hindcheck: interrupted, so nothing was judged.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception:
        # Python would exit 1, which here means that a check failed.
        traceback.print_exc()
        print("hindcheck: a fault of its own stopped it, so nothing was judged.", file=sys.stderr)
        return 2
