"""The probe as one line of a test."""

import warnings
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from hindcheck._util.errors import AuditError
from hindcheck.core.findings import Status
from hindcheck.probe.engine import probe
from hindcheck.probe.function import Pipeline
from hindcheck.probe.result import ProbeResult
from hindcheck.probe.runner import Rerunnable
from hindcheck.probe.script import Script


def assert_no_lookahead(
    pipeline: Rerunnable | Callable[[Any], Any], data: Any = None, **options: Any
) -> ProbeResult:
    """Raise AssertionError if the pipeline looks ahead, and AuditError if that cannot be told.

    Give it a `Pipeline` or a `Script`, or a function and its data. The options are those of
    `probe` and, with a function, those of `Pipeline`. A forecast that changes only when the later
    rows are removed gives a `UserWarning`.
    """
    __tracebackhide__ = True
    if callable(pipeline):
        names = {each.name for each in fields(Pipeline)} & options.keys()
        own = {name: options.pop(name) for name in names}
        pipeline = Pipeline(pipeline, data, **own)
    if not isinstance(pipeline, Pipeline | Script):
        raise AuditError(
            f"assert_no_lookahead() takes a function, a Pipeline or a Script, not a "
            f"{type(pipeline).__name__}: to judge a model, call backtest(model, data)."
        )
    result = probe(pipeline, **options)
    if result.status is Status.FAIL:
        raise AssertionError(str(result))
    if result.status is Status.WARN:
        warnings.warn(str(result), stacklevel=2)
    elif result.status is not Status.PASS:
        raise AuditError(str(result))
    return result
