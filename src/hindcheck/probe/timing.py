"""Work out when each forecast was made, and so which ones an alteration must leave alone."""

from dataclasses import dataclass

import numpy as np

from hindcheck.findings import AuditError
from hindcheck.probe.history import History
from hindcheck.probe.outputs import Output
from hindcheck.probe.runner import DatedBy
from hindcheck.probe.times import Ints, Mask


@dataclass(frozen=True)
class Timing:
    """The origin of each row of an output: the last step of the data that it may depend on."""

    origins: Ints
    reason: str
    doubt: int = 0
    """How many steps earlier the origins are if the dates turn out to be targets."""

    def made_by(self, cut: int, control: Output, altered: Output) -> Mask:
        return self.origins <= cut


def find_timing(
    output: Output, history: History, horizon: int | None, dated_by: DatedBy | None
) -> Timing:
    if output.origins is not None:
        return Timing(history.steps(output.origins), "each states its origin")
    ahead = horizon or 1
    if output.dates is not None:
        steps, what = history.steps(output.dates), "dated by"
        beyond = output.dates > history.timeline[steps]
    elif len(output.values) <= len(history.timeline):
        steps = np.arange(len(history.timeline))[-len(output.values) :]
        beyond, what = np.zeros(len(steps), bool), "undated; the last row of the data is the last"
    else:
        raise AuditError(f"{output.name} has no dates, and more rows than the data has steps.")
    if dated_by == "target":
        return Timing(steps + beyond - ahead, f"{what} target, {ahead} ahead")
    return Timing(steps, f"{what} origin", doubt=0 if dated_by else ahead)
