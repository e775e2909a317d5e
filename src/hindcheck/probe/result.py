"""What a probe found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from hindcheck._util.wording import shown
from hindcheck.core.findings import Finding, Location, Status
from hindcheck.probe.blame.causes import Cause
from hindcheck.probe.inside.records import CELL, EMBEDDED

if TYPE_CHECKING:
    from hindcheck.probe.blame.plugs import Plug

RULE = "lookahead"


@dataclass(frozen=True)
class Leak:
    """Proof of look-ahead: forecasts made by `cut` changed when only later data did."""

    output: str
    cut: str
    origin: str
    """When the forecast that moved most was made."""
    before: float
    after: float
    """That forecast on the real data and on the altered data."""
    reach: int
    """The leak looks at least this many steps past an origin."""
    runs: pd.DataFrame
    """Where the runs part: `origin`, `control`, `altered` and `made_by_cut`, a forecast a row."""
    replay: str
    location: Location | None = None
    source: str = ""
    """The guilty statement."""
    cause: Cause = Cause.UNKNOWN
    summary: str = "forecasts change with later data"
    """What kind of leak it is, in a few words."""
    plug: "Plug | None" = field(default=None, repr=False)
    """What stops it, for `blame.plugs.plugged`. None if no experiment found that."""
    past_rows: "Plug" = field(default=(), repr=False)
    """For a shuffled split: what keeps a model to the rows up to a cut, if that was found."""
    is_choice: bool = field(default=False, repr=False)
    """Whether what changed is which variant a search took for the best."""


@dataclass(frozen=True)
class ProbeResult:
    """What `probe` returns. As a string, it is the finding on one line."""

    finding: Finding
    """Of the rule `lookahead`: a pass, a fail, or an error that says why there is no verdict."""
    runs: int = 0
    """Runs of the pipeline that the verdict took."""
    runs_to_locate: int = 0
    """Further runs: for the line, the reach, the columns and other leaks."""
    origins_tried: int = 0
    origins: int = 0
    """How many there are to try."""
    inferred: Sequence[str] = ()
    """What the probe worked out or left out, in words."""
    leaks: Sequence[Leak] = ()
    """The evidence for each of the `findings`, if they are failures."""
    further: Sequence[Finding] = ()
    """A finding for each leak after the first."""
    unchecked: Finding | None = None
    """Why a search for all leaks did not finish."""
    no_more_leaks: bool = False
    """Whether a whole search, with all of these leaks plugged, found no other."""

    @property
    def trains_on_held_rows(self) -> bool:
        """Whether a model trains on later rows even in a replay, which holds them still."""
        of_rows = (
            each for each in self.leaks if each.cause in (Cause.SHUFFLED, Cause.TRAINING_ROWS)
        )
        return any(not each.past_rows for each in of_rows)

    @property
    def findings(self) -> list[Finding]:
        """The verdict, and then each further leak."""
        return [self.finding, *self.further]

    @property
    def leak(self) -> Leak | None:
        """The first of the `leaks`."""
        return self.leaks[0] if self.leaks else None

    @property
    def status(self) -> Status:
        return self.finding.status

    def __str__(self) -> str:
        finding = self.finding
        parts = [
            f"{finding.location or finding.subject}:",
            finding.source and f"`{finding.source}`:",
            finding.message,
            finding.fix,
            finding.replay and f"Replay: {finding.replay}",
        ]
        return " ".join(filter(None, parts))


def location_of(filename: str, line: int) -> Location:
    """A place in running code, as a place in the user's files."""
    outer, *starts = filename.split(EMBEDDED)
    path, _, cell = outer.partition(CELL)
    for start in map(int, reversed(starts)):
        # In a cell, embedded code has lines of its own. In a script it is one string.
        line = start + line - 1 if cell else start
    return Location(shown(path), line, int(cell) if cell else None)
