"""Run the thesis's audits with something broken, and save each run's exit code and failures.

The runs share this process, so that the networks are trained once for all of them.
"""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from fixtures.studies import STUDIES
from fixtures.thesis.live import Live
from hindcheck import Status, stats
from hindcheck.rules import RULES

scratch = Path(sys.argv[1])


def every_rule_says(status):
    def spoil(patch):
        for kind in {type(rule) for rule in RULES.values()}:

            def call(self, honest=kind.__call__, **inputs):
                return [replace(finding, status=status) for finding in honest(self, **inputs)]

            patch.setattr(kind, "__call__", call)

        def probe(self, variant, honest=Live.probe):  # the probe gives its own finding
            result = honest(self, variant)
            return replace(result, finding=replace(result.finding, status=status))

        patch.setattr(Live, "probe", probe)

    return spoil


def rmse_is_a_little_off(patch):
    honest = stats.rmse
    patch.setattr(stats, "rmse", lambda actual, forecast: honest(actual, forecast) * 1.001)


def a_score_is_edited(patch):
    """By less than any tolerance, so that no verdict changes."""
    record = shutil.copytree(STUDIES["thesis"].folder, scratch / "record")
    table = pd.read_csv(record / "scores.csv")
    table.loc[0, "rmse"] *= 1.00001
    table.to_csv(record / "scores.csv", index=False, float_format="%.10g")
    patch.setattr(STUDIES["thesis"], "folder", record)


class Failures:
    def __init__(self):
        self.names = []

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.names.append(report.nodeid.partition("::")[2])


CASES = {
    "rules pass everything": (every_rule_says(Status.PASS), "test_thesis_rules.py"),
    "rules fail everything": (every_rule_says(Status.FAIL), "test_thesis_rules.py"),
    "statistic": (rmse_is_a_little_off, "test_thesis_record.py"),
    "nothing": (lambda patch: None, "test_thesis_claims.py"),
    "score": (a_score_is_edited, "test_thesis_claims.py"),
}
outcomes = {}
for name, (spoil, file) in CASES.items():
    with pytest.MonkeyPatch.context() as patch:
        spoil(patch)
        failures, report = Failures(), scratch / f"{name}.json"
        options = ["--claims-report", str(report), "--tb=no", "-p", "no:cacheprovider"]
        code = pytest.main([f"audits/{file}", *options], plugins=[failures])
    entries = json.loads(report.read_text()) if report.exists() else []
    verdicts = [entry["verdict"] for entry in entries]
    outcomes[name] = {"code": int(code), "failed": failures.names, "verdicts": verdicts}
(scratch / "outcomes.json").write_text(json.dumps(outcomes))
