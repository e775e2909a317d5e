"""hindcheck: turn "can I believe this forecast?" into pass or fail."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hindcheck.auditing import Audit as Audit
    from hindcheck.auditing import audit as audit
    from hindcheck.checking import check as check
    from hindcheck.findings import AuditError as AuditError
    from hindcheck.findings import Finding as Finding
    from hindcheck.findings import Status as Status
    from hindcheck.forecasts import Forecasts as Forecasts
    from hindcheck.forecasts import Sample as Sample
    from hindcheck.probe import Pipeline as Pipeline
    from hindcheck.probe import assert_no_lookahead as assert_no_lookahead
    from hindcheck.project import audit_project as audit_project
    from hindcheck.report.files import write_report as write_report

# Names load on first use: every pytest run imports this package for its plugin.
_HOMES = {
    "Audit": "auditing",
    "AuditError": "findings",
    "Finding": "findings",
    "Forecasts": "forecasts",
    "Pipeline": "probe",
    "Sample": "forecasts",
    "Status": "findings",
    "assert_no_lookahead": "probe",
    "audit": "auditing",
    "audit_project": "project",
    "write_report": "report.files",
    "check": "checking",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
