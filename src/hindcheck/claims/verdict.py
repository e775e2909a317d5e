"""What judging one claim gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hindcheck.findings import Status


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str
    fix: str = ""
    effect: Mapping[str, float] = field(default_factory=dict)


def number(value: float, share: bool = False) -> str:
    if share:
        return f"{value:.2%}"
    return f"{value:,.1f}" if abs(value) >= 1000 else f"{value:.5g}"
