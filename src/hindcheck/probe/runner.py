"""What the probe asks of a function, a script or a notebook: to run again on altered data."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from hindcheck._util.errors import AuditError
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.forecasts.outputs import Output
from hindcheck.probe.forecasts.timing import OutputTiming
from hindcheck.probe.inside.records import TraceEvent, Tracing
from hindcheck.probe.inside.sheets import Columns


class RunFailed(AuditError):
    """The user's code crashed, ran out of time, or made no forecasts."""


@dataclass(frozen=True)
class Run:
    outputs: Mapping[str, Output]
    trace: Sequence[TraceEvent] = ()


class Runner(Protocol):
    """A pipeline that can be run again and again."""

    history: InputHistory
    control: Run
    timings: Mapping[str, OutputTiming]
    inferred: list[str]
    """What was worked out and not stated, in words for the user."""
    obstacles: list[str]
    """What stands in the way of a pass, though not of a proof. The search adds its own."""
    isolated: bool
    """Whether each run is a process of its own, so that several can go at once."""
    handed_on: Mapping[str, Columns]
    """The tables that the control wrote and read again, by path."""
    is_function: bool
    """Whether it is handed its data, and so may be expected to run on less of it."""

    @property
    def runs(self) -> int:
        """How many runs `prepare` took."""

    @property
    def replays_training(self) -> bool:
        """Whether it keeps training that runs in other processes may replay."""

    def prepare(self) -> None:
        """Run it unaltered, and work out its data, its forecasts and their timing."""

    def run(self, alteration: Alteration | None, tracing: Tracing | None = None) -> Run:
        """Raises `RunFailed`."""

    def handed_on_with(self, alteration: Alteration) -> Mapping[str, Columns]:
        """The same tables, from one more run."""


class Rerunnable(Protocol):
    """A `Pipeline` or a `Script`."""

    @property
    def subject(self) -> str: ...

    def start(self) -> AbstractContextManager[Runner]: ...

    def replay(self, cut: str) -> str:
        """What to type to try one cut again."""
