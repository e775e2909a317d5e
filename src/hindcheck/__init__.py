"""hindcheck: turn "can I believe this forecast?" into pass or fail."""

from typing import TYPE_CHECKING

from hindcheck._util.discovery import on_first_use

if TYPE_CHECKING:
    from hindcheck._util.errors import AuditError as AuditError
    from hindcheck.core.findings import Finding as Finding
    from hindcheck.core.findings import Status as Status
    from hindcheck.core.forecasts import Forecasts as Forecasts
    from hindcheck.core.forecasts import Sample as Sample
    from hindcheck.plugin.backtests import backtest_tests as backtest_tests
    from hindcheck.probe import Pipeline as Pipeline
    from hindcheck.probe import assert_no_lookahead as assert_no_lookahead
    from hindcheck.project.auditing import audit_project as audit_project
    from hindcheck.project.backtesting import Backtest as Backtest
    from hindcheck.project.backtesting import backtest as backtest
    from hindcheck.project.checking import check as check
    from hindcheck.project.reviewing import review as review
    from hindcheck.report.files import write_report as write_report
    from hindcheck.rules.auditing import Audit as Audit
    from hindcheck.rules.auditing import audit as audit
    from hindcheck.rules.review import Review as Review

# Names load on first use: every pytest run imports this package for its plugin.
_HOMES = {
    "Audit": "rules.auditing",
    "AuditError": "_util.errors",
    "Backtest": "project.backtesting",
    "Finding": "core.findings",
    "Forecasts": "core.forecasts",
    "Pipeline": "probe",
    "Review": "rules.review",
    "Sample": "core.forecasts",
    "Status": "core.findings",
    "assert_no_lookahead": "probe",
    "audit": "rules.auditing",
    "audit_project": "project.auditing",
    "backtest": "project.backtesting",
    "backtest_tests": "plugin.backtests",
    "review": "project.reviewing",
    "write_report": "report.files",
    "check": "project.checking",
}
__all__ = [name for name in _HOMES if name != "backtest_tests"]  # That one needs pytest.
__getattr__ = on_first_use(__name__, _HOMES)
