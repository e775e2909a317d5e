"""What a user can say to the probe.

Each field is a keyword argument in Python, a flag of `hindcheck probe` and a key of `[[probe]]`.
A new option is one more field, in the class of those that it belongs with.
"""

import os
import re
import zoneinfo
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hindcheck._util.errors import AuditError
from hindcheck._util.options import normalise, option
from hindcheck.probe.isolation.contacts import service

DatedBy = Literal["origin", "target"]
Order = Literal["oldest-first", "newest-first"]
_FEWEST_RUNS = 3  # a control, an alteration, and a check that the control repeats
_DELAY = re.compile(r"(.+)=\s*([-+]?\d{1,6})\s*([a-zA-Z]*)\s*")
_UNITS = {
    "": "",
    "s": "seconds",
    "min": "minutes",
    "h": "hours",
    "d": "days",
    "b": "business days",
    "w": "W",
    "mo": "months",
}


class Delay(NamedTuple):
    amount: int
    unit: str
    """Empty for rows."""


def delay_of(text: str) -> tuple[str, Delay]:
    """The two sides of `NAME=2D`. A small m could be minutes or months, so it is refused."""
    found = _DELAY.fullmatch(text)
    unit = found and _UNITS.get("mo" if found[3] == "M" else found[3].lower())
    if not found or unit is None:
        raise AuditError(
            f"--delay is a column or file and a whole number, as in sales=2D, not {text!r}. The "
            "units are s, min, h, D, B (business days), W and M (months); with none, it is rows."
        )
    return found[1].strip(), Delay(int(found[2]), unit)


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    """What is forecast and known, and what may be reached. `Pipeline` and `Script` take these."""

    forecast: Sequence[str] = option("EXPR", "a variable, expression or file of forecasts", ())
    horizon: int | None = option("N", "steps from origin to target")
    dated_by: DatedBy | None = option(None, "what the forecasts' dates are")
    known: Sequence[str] = option(
        "NAME", "a column, file, folder or FILE:COLUMN known in advance", ()
    )
    delay: Sequence[str] = option("NAME=2D", "how long after its row a value becomes known", ())
    published: Sequence[str] = option("COLUMN", "the dates on which rows became known", ())
    timezone: str | None = option("ZONE", "of times that state none, beside others that do")
    order: Order | None = option(None, "of the rows of undated data")
    time: str | None = option("COLUMN", "the data's time column")
    connect: Sequence[str] = option(
        "HOST:PORT", "a service or Unix socket that the first run may reach, and write to", ()
    )
    reuse: bool = option(None, "train in every run, and use no verdict that was kept", True)

    def __post_init__(self) -> None:
        normalise(self)
        for text in self.connect:
            service(text)
        for text in self.delay:
            delay_of(text)
        if self.timezone and self.timezone not in zoneinfo.available_timezones():
            raise AuditError(f"--timezone is a name such as Europe/Paris, not {self.timezone!r}.")
        if self.horizon is not None and self.horizon < 1:
            raise AuditError(f"--horizon counts steps from 1, so it cannot be {self.horizon}.")


@dataclass(frozen=True, kw_only=True)
class ScriptOptions(ForecastOptions):
    """Those, and how to run a program. `Script` takes these."""

    module: str | None = option("MODULE", "probe this module, as `python -m` runs it", short="-m")
    run: str | None = option("COMMAND", "probe this shell command, with all that it starts")
    actual: str | None = option("EXPR", "the values that undated forecasts are for")
    data: Sequence[str | os.PathLike[str]] = option(
        "FILE", "a function's input, or your copy of a download or of a lost file", ()
    )
    stops: bool = option(None, "a position that a bar's high or low ends is a stop", False)
    python: str | None = option("PATH", "the interpreter that has the script's libraries")
    timeout: float = option("SECONDS", "for one run (default 1800)", 1800)
    arguments: Sequence[str] = ()
    """The program's own arguments. On the command line they follow `--`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.timeout > 0:
            raise AuditError(f"The timeout must be above 0 seconds, not {self.timeout}.")


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """Which origins to try, and with how many runs. `probe` takes these."""

    start: str | None = option("DATE", "leave out forecasts that were made before this")
    max_runs: int = option("N", "for a verdict (default 18)", 18)
    all_origins: bool = option(None, "try every origin, at one run each", False)
    cut: str | None = option("DATE", "try only this origin")
    locate: bool = option(None, "give the verdict without the line", True)
    all_leaks: bool = option(None, "go on after a leak, until no other shows", False)
    budget: int | None = option("N", "most runs in all, with those that locate leaks")
    workers: int | None = option("N", "runs at once (default: one a core, up to 8)")
    scheduler: str | None = option("ADDRESS", "a Dask scheduler with workers on this machine")

    def __post_init__(self) -> None:
        if self.budget is not None and self.budget < self.max_runs:
            raise AuditError(
                f"A verdict may take {self.max_runs} runs, so --budget cannot be {self.budget}. "
                "Give fewer --max-runs."
            )
        for name, runs in (("--max-runs", self.max_runs), ("--budget", self.budget)):
            if runs is not None and runs < _FEWEST_RUNS:
                raise AuditError(
                    f"A probe takes at least {_FEWEST_RUNS} runs: a control, an alteration and a "
                    f"check. So {name} cannot be {runs}."
                )
        if self.workers is not None and self.workers < 1:
            raise AuditError(f"--workers counts from 1, so it cannot be {self.workers}.")
