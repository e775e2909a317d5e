"""The twelve problems, live: a general rule must flag the faulty thesis and clear its twin.

We planted these faults, so this tests the rules and says nothing of the author's own files.
"""

import pytest

from fixtures.thesis.live import repository, stated
from hindcheck import audit

# The twin for problems 1 and 2. The return LSTM will not do: it also loses to the random walk.
DAILY_ARIMA = "arima+equal_horizons"
VERSIONS = ("submitted", "repaired")


def demonstrate(claim, faulty, repaired, flags, clears=("pass",), effect=True):
    """`flags` has each rule's due status on the faulty side; `effect`, if its size is right."""

    def worst(result, rule):
        return next((finding.status.value for finding in result.of(rule)), "silent")

    measured = {rule: f"{worst(faulty, rule)}, then {worst(repaired, rule)}" for rule in flags}
    holds = all(
        worst(faulty, rule) == status and worst(repaired, rule) in clears
        for rule, status in flags.items()
    )
    said = [f.message for rule, due in flags.items() for f in faulty.of(rule) if f.status == due]
    claim.finding(holds and effect, "flagged, then cleared", measured, note=" ".join(said))


def audits(live, faulty, repaired):
    return [audit([live.forecasts(each) for each in side.split()]) for side in (faulty, repaired)]


@pytest.mark.claim("E1.1/rule", "The LSTM loses to the random walk; ARIMA, updated daily, does not")
def test_no_baseline(claim, live):
    demonstrate(claim, *audits(live, "lstm", DAILY_ARIMA), {"skill": "fail"}, ("pass", "warn"))


@pytest.mark.claim("E1.2/rule", "The level LSTM is a poor copy of yesterday, with no direction")
def test_copying(claim, live):
    flags = {"copies-last-value": "fail", "direction": "warn"}
    demonstrate(claim, *audits(live, "lstm", DAILY_ARIMA), flags, ("pass", "warn"))


@pytest.mark.claim("E1.3/rule", "ARIMA and the LSTM forecast unequally far ahead")
def test_unequal_horizons(claim, live):
    pair = audits(live, "arima lstm", f"{DAILY_ARIMA} lstm")
    demonstrate(claim, *pair, {"unequal-horizons": "warn"})


@pytest.mark.claim("E1.5/rule", "Altering the future moves the hybrid's earlier forecasts")
def test_lookahead(claim, live):
    pair = [audit(probe=live.probe(f"hybrid+alignment{repair}")) for repair in ("", "+scaler")]
    demonstrate(claim, *pair, {"lookahead": "fail"})


@pytest.mark.claim("E1.4/rule", "The hybrid stands 60 days late")
def test_misalignment(claim, live):
    faulty, repaired = audits(live, "hybrid", "hybrid+alignment")
    offsets = [finding.effect.get("offset") for finding in faulty.of("misaligned")]
    demonstrate(claim, faulty, repaired, {"misaligned": "fail"}, effect=offsets == [60])


@pytest.mark.claim("E1.6/rule", "The hybrid is scored on 60 days fewer than the LSTM")
def test_unequal_days(claim, live):
    faulty, repaired = audits(live, "hybrid lstm", "hybrid+alignment+same_days lstm")
    missing = [finding.effect.get("missing") for finding in faulty.of("unequal-samples")]
    demonstrate(claim, faulty, repaired, {"unequal-samples": "warn"}, effect=missing == [60])


@pytest.mark.claim("E1.7a/rule", "The level LSTM is held back when prices leave its training range")
def test_training_range(claim, live):
    pair = audits(live, "lstm+scaler", "lstm+scaler+returns")
    demonstrate(claim, *pair, {"training-range": "fail"}, ("pass", "warn"))


@pytest.mark.claim("E1.8/rule", '"The hybrid is best" is contradicted by the results')
def test_contradicted_conclusion(claim, live):
    # The index stands in for the stable stock, whose prices are not at hand.
    forecasts = [live.forecasts("hybrid"), live.forecasts("lstm")]
    pair = []
    for version in VERSIONS:
        claims = [each for each in stated(version).claims if each.series != "TSLA"]
        pair.append(
            audit(forecasts, claims=[c.model_copy(update={"series": None}) for c in claims])
        )
    demonstrate(claim, *pair, {"claim": "fail"})


@pytest.mark.claim("E1.9/rule", "Six described methods are absent, and K-fold splits the series")
def test_methods(claim, tmp_path):
    faulty, repaired = (
        audit(project=repository(version, tmp_path), methods=stated(version).methods)
        for version in VERSIONS
    )
    absent = {f.subject for f in faulty.of("missing-method") if f.status in ("fail", "warn")}
    due = {"a t-test", "interpolation", "dropout tuning"}
    due |= {"volume features", "moving averages", "volatility features"}
    flags = {"missing-method": "fail", "shuffled-split": "fail"}
    demonstrate(claim, faulty, repaired, flags, effect=absent == due)


@pytest.mark.claim("E1.10/rule", "R² and MAPE on price levels flatter the LSTM")
def test_misleading_metrics(claim, live):
    pair = [audit([live.forecasts("lstm")], metrics=stated(v).metrics) for v in VERSIONS]
    demonstrate(claim, *pair, {"misleading-metric": "warn"})


@pytest.mark.claim("E1.11/rule", "Two series, one split and one seed are too little evidence")
def test_thin_evidence(claim, live):
    pair = [audit([live.forecasts("lstm")], design=stated(v).design) for v in VERSIONS]
    demonstrate(claim, *pair, {"evidence": "warn"})


@pytest.mark.claim("E1.12/rule", "Clutter is committed, and requirements are loose and incomplete")
def test_hygiene(claim, tmp_path):
    pair = [audit(project=repository(version, tmp_path)) for version in VERSIONS]
    flags = {"committed-files": "fail", "unpinned-versions": "warn", "undeclared-imports": "fail"}
    demonstrate(claim, *pair, flags)
