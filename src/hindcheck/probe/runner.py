"""What the probe asks of a function, a script or a notebook: to run again on altered data."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np

from hindcheck.findings import AuditError
from hindcheck.probe.alter import Alteration
from hindcheck.probe.history import History
from hindcheck.probe.outputs import Output
from hindcheck.probe.times import Ints

DatedBy = Literal["origin", "target"]
Watch = Mapping[str, Any]
"""Orders for `inside.tracer`."""


class RunFailed(AuditError):
    """The user's code crashed, ran out of time, or made no forecasts."""


@dataclass(frozen=True)
class Run:
    outputs: Mapping[str, Output]
    trace: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class Timing:
    origins: Ints
    """For each row of an output, the last step of the data that it may depend on."""
    reason: str
    if_targets: Ints | None = None
    """Earlier origins, if it is not known whether the forecasts are dated by their targets."""
    staggered: bool = False
    """Whether each further column of a row may be made one step later than the last."""

    def since(self, step: int, history: History) -> "Timing":
        """Leave the forecasts that were made before a step unchecked."""
        strict = self.origins if self.if_targets is None else self.if_targets
        origins, strict = (np.where(strict < step, history.last, s) for s in (self.origins, strict))
        reason = f"{self.reason}; those made before {history.label(step)} are left out"
        return replace(
            self,
            origins=origins,
            reason=reason,
            if_targets=None if self.if_targets is None else strict,
        )


class Runner(Protocol):
    """A pipeline that can be run again and again."""

    history: History
    control: Run
    timings: Mapping[str, Timing]
    runs: int
    """How many runs that took."""
    inferred: list[str]
    """What was worked out and not stated, in words for the user."""
    overlooked: Sequence[str]
    """Forecasts that it scores but that cannot be probed. While there are any, it cannot pass."""
    isolated: bool
    """Whether each run is a process of its own, so that several can go at once."""

    def prepare(self) -> None:
        """Run it unaltered, and work out its data, its forecasts and their timing."""

    def run(self, alteration: Alteration | None, watch: Watch | None = None) -> Run:
        """Raises `RunFailed`."""


class Rerunnable(Protocol):
    """A `Pipeline` or a `Script`."""

    @property
    def subject(self) -> str: ...

    def start(self) -> AbstractContextManager[Runner]: ...

    def replay(self, cut: str) -> str:
        """What to type to try one cut again."""
