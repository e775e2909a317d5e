"""What the probe asks of a function, a script or a notebook: to run again on altered data."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from hindcheck.findings import AuditError
from hindcheck.probe.alter import Alteration
from hindcheck.probe.history import History
from hindcheck.probe.outputs import Output

DatedBy = Literal["origin", "target"]


class RunFailed(AuditError):
    """The user's code crashed, ran out of time, or made no forecasts."""


@dataclass(frozen=True)
class Run:
    outputs: Mapping[str, Output]
    trace: Sequence[Any] = field(default_factory=list)


class Runner(Protocol):
    """A pipeline that has run once, unaltered, and is ready to run again."""

    history: History
    control: Run
    runs: int
    """How many runs it took to get here."""
    inferred: list[str]
    """What was worked out and not stated, in words for the user."""
    isolated: bool
    """Whether each run is a process of its own, so that several can go at once."""

    def run(self, alteration: Alteration | None, watch: Mapping[str, Any] | None = None) -> Run:
        """Run again, under the tracer if `watch` holds its orders. Raises `RunFailed`."""


class Rerunnable(Protocol):
    """A `Pipeline` or a `Script`."""

    @property
    def subject(self) -> str: ...

    @property
    def horizon(self) -> int | None: ...

    @property
    def dated_by(self) -> DatedBy | None: ...

    def start(self) -> AbstractContextManager[Runner]: ...

    def replay(self, cut: str) -> str:
        """What to type to try one cut again."""
