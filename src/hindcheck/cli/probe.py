"""`hindcheck probe SCRIPT|NOTEBOOK|FILE.py:FUNCTION|-m MODULE|--run COMMAND`."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from hindcheck._util.options import given
from hindcheck.cli.options import add_options
from hindcheck.cli.output import add_output_options, publish
from hindcheck.probe.options import ScriptOptions, SearchOptions
from hindcheck.project.verdict_cache import remembered
from hindcheck.rules.auditing import Audit, audit

_WARNING = (
    "The probe runs your code, many times. It keeps those runs from your files and services, but "
    "it is no security sandbox: probe only code that you would run yourself."
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_pipeline(parser, "SCRIPT|NOTEBOOK|FILE.py:FUNCTION")
    add_options(parser, SearchOptions, "how much to try")
    add_output_options(parser)


def add_pipeline(parser: argparse.ArgumentParser, targets: str) -> None:
    """The arguments that say what to run."""
    parser.epilog = _WARNING
    parser.add_argument("target", nargs="?", default="", metavar=targets)
    parser.add_argument("arguments", nargs="*", metavar="-- ARG", help="the script's own arguments")
    add_options(parser, ScriptOptions, "what the probe otherwise infers")
    parser.parse_known_args = partial(_parse, parser.parse_known_args)  # type: ignore[method-assign]


def run(options: argparse.Namespace) -> int:
    stated = ScriptOptions(**given(ScriptOptions, vars(options)))
    search = given(SearchOptions, vars(options))

    def run_probe() -> Audit:
        from hindcheck.probe import Script, probe  # A verdict that is reused does without them.

        script = Script(options.target, **vars(stated))
        print(
            f"Running {script.subject}. This is your code, and no security sandbox.",
            file=sys.stderr,
        )
        result = probe(script, progress=True, **search)
        return audit(probe=result, notes=result.inferred)

    question = {**vars(stated), **search, "target": options.target, "no_reuse": not stated.reuse}
    return publish(remembered(question, run_probe), options)


def _parse(parse: Callable[..., Any], words: list[str], namespace: Any = None) -> Any:
    """Before Python 3.13, argparse loses what follows `--` if an option came before it."""
    end = words.index("--") if "--" in words else len(words)
    options, unknown = parse(words[:end], namespace)
    options.arguments = [*options.arguments, *words[end + 1 :]]
    return options, unknown
