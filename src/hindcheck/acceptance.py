"""Findings that a project knows of and lives with."""

from dataclasses import dataclass

from hindcheck.findings import Finding, Status


@dataclass(frozen=True, kw_only=True)
class Accepted(Finding):
    """It stays in every report, as a warning, and no longer fails the audit."""

    accepted: str
    """The written reason."""
    was: Status


def accept(finding: Finding, reason: str) -> Accepted:
    return Accepted(**vars(finding) | {"status": Status.WARN}, accepted=reason, was=finding.status)
