import numpy as np
import pytest

from benchmarks import rule_errors, simulated
from hindcheck import Forecasts, Status, audit


def test_integrity_rules_fail_at_most_one_honest_forecast_in_a_hundred():
    assert len(rule_errors.false_alarms(range(1000))) <= 10


@pytest.mark.parametrize("fault", simulated.FAULTS)
def test_a_planted_fault_is_caught(fault):
    assert rule_errors.catch_rate(fault, range(100)) >= 0.95


@pytest.mark.parametrize("rows", [30, 250])
def test_true_quantiles_are_rarely_failed(rows):
    tables = (simulated.with_quantiles(np.random.default_rng(seed), rows) for seed in range(200))
    audits = (audit([Forecasts.from_table("m", t)], rules=["calibration"]) for t in tables)
    assert sum(result.findings[0].status is Status.FAIL for result in audits) <= 2
