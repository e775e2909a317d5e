"""`pytest --audit PATH`. Every pytest run loads this module, so it imports nothing of its own."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hindcheck")
    group.addoption(
        "--audit",
        metavar="PATH",
        action="append",
        dest="hindcheck_paths",
        help="add an item for each finding of `hindcheck audit PATH`; -m hindcheck runs only those",
    )
    group.addoption(
        "--audit-skip",
        choices=["check", "code", "probe"],
        action="append",
        default=[],
        dest="hindcheck_skip",
        help="do not run this part of the audit; it is reported as not checked",
    )
    group.addoption(
        "--audit-report",
        metavar="FILE",
        action="append",
        default=[],
        dest="hindcheck_reports",
        help="also write the audit as a page with charts (.html), Markdown (.md) or JSON (.json)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hindcheck: a finding of `--audit`")
    if config.getoption("hindcheck_paths"):
        from hindcheck.plugin.session import AuditSession

        config.pluginmanager.register(AuditSession(config), "hindcheck-session")
    elif config.getoption("hindcheck_reports") or config.getoption("hindcheck_skip"):
        raise pytest.UsageError("--audit-report and --audit-skip need --audit PATH.")
