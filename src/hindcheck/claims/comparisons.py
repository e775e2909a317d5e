"""Claims that set one model against another, or against the baseline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hindcheck import wording
from hindcheck.arrays import Mask
from hindcheck.claims.duels import Duel
from hindcheck.claims.metrics import METRICS
from hindcheck.claims.verdict import Verdict, number
from hindcheck.findings import Status
from hindcheck.forecasts import Sample
from hindcheck.scores import SIGNIFICANCE
from hindcheck.stats import MIN_INDEPENDENT_ORIGINS

_TOO_FEW = f"a test needs {MIN_INDEPENDENT_ORIGINS} origins whose targets do not overlap"


class Result(NamedTuple):
    """A duel with its corrected p-value."""

    duel: Duel
    p_holm: float
    comparisons: int

    @property
    def rival(self) -> str:
        baseline = self.duel.model.benchmark.title.partition(" (")[0]
        return self.duel.rival.model if self.duel.rival else baseline

    @property
    def ahead(self) -> bool:
        return self.duel.ahead_of(self.duel.rival_point) and not self.duel.identical

    @property
    def wins(self) -> bool:
        return self.ahead and self.duel.test[0] < 0 and self.p_holm < SIGNIFICANCE

    @property
    def effect(self) -> dict[str, float]:
        duel = self.duel
        return {
            "value": duel.value(duel.model.forecasts.point),
            "rival_value": duel.value(duel.rival_point),
            "rows": int(duel.rows.sum()),
            "p_value": duel.test[1],
            "p_holm": self.p_holm,
            "comparisons": self.comparisons,
        }

    def __str__(self) -> str:
        duel, effect = self.duel, self.effect
        metric = METRICS[duel.metric]
        ours, theirs = (number(effect[key], metric.is_share) for key in ("value", "rival_value"))
        rows = f"{effect['rows']:,} rows"
        if max(duel.sizes) > effect["rows"]:
            rows = f"the {rows} that both forecast"
        tested = "" if np.isnan(self.p_holm) else f" ({wording.p_value(duel.test[1])}"
        if tested and self.comparisons > 1:
            tested = f" ({wording.p_value(self.p_holm)}, counting {self.comparisons:,} comparisons"
        return (
            f"On {rows}, {duel.model.model} has {metric.title} {ours} against {theirs} for "
            f"{self.rival}{tested and tested + ')'}."
        )


def judge_beats(result: Result) -> Verdict:
    duel = result.duel
    if not duel.comparable:
        return _incomparable(result, Status.FAIL)

    def refuted(
        why: str, fix: str = "Say that no difference was shown, or test on more data."
    ) -> Verdict:
        return Verdict(Status.FAIL, f"{why} {result}", fix, result.effect)

    if duel.identical:
        return refuted("Contradicted: the two forecasts are identical.", "Withdraw the claim.")
    if not result.ahead:
        return refuted("Contradicted.", "Withdraw the claim.")
    if np.isnan(result.p_holm):
        return refuted(f"Not supported: {_TOO_FEW}.")
    if not result.wins:
        return refuted("Not supported: the lead could be chance.")
    if duel.rival is None:
        for metric in ("mae", "rmse"):
            if not duel.ahead_of(duel.rival_point, metric):
                why = f"Not supported: it loses by {METRICS[metric].title}."
                return refuted(why, "Report both MAE and RMSE, and claim no skill.")
        for name, weak in duel.model.benchmark.weak.items():
            if duel.is_stronger(weak) and not duel.clearly_ahead_of(weak):
                why = f"Not supported: it does not clearly beat {name}, which takes no skill."
                return refuted(why, f"Compare the model with {name}.")
    return Verdict(Status.PASS, f"Confirmed. {result}", effect=result.effect)


def judge_best(results: Sequence[Result]) -> Verdict:
    nearest_first = sorted((r for r in results if r.duel.comparable), key=_lead)
    if nearest_first and not nearest_first[0].ahead and not nearest_first[0].duel.identical:
        winner = nearest_first[0]
        fix = f"Name {winner.rival} as the best, or withdraw the claim."
        return Verdict(Status.FAIL, f"Contradicted. {winner}", fix, winner.effect)
    for result in results:
        if not result.duel.comparable:
            return _incomparable(result, Status.FAIL)
    for result in nearest_first:
        if not result.wins:
            doubt = _TOO_FEW if np.isnan(result.p_holm) else "the lead could be chance"
            doubt = f"{result.rival} is identical" if result.duel.identical else doubt
            fix = f"Say that it cannot be told apart from {result.rival}."
            message = f"True on these rows, but {doubt}. {result}"
            return Verdict(Status.WARN, message, fix, result.effect)
    message = f"Confirmed: it is significantly ahead of every rival. {nearest_first[0]}"
    return Verdict(Status.PASS, message, effect=nearest_first[0].effect)


def judge_does_not_beat(results: Sequence[Result]) -> Verdict:
    best_first = sorted((r for r in results if r.duel.comparable), key=_lead, reverse=True)
    for result in best_first:
        if result.wins:
            return Verdict(
                Status.FAIL, f"Contradicted. {result}", "Withdraw the claim.", result.effect
            )
    for result in results:
        if not result.duel.comparable:
            return _incomparable(result, Status.NOT_CHECKED)
        if result.ahead and np.isnan(result.p_holm):
            return Verdict(Status.NOT_CHECKED, f"Not tested: {_TOO_FEW}. {result}")
    message = f"Confirmed: no lead is significant. {best_first[0]}"
    return Verdict(Status.PASS, message, effect=best_first[0].effect)


def _lead(result: Result) -> float:
    """How much more the rival loses, as a share of what the model loses."""
    duel, model = result.duel, result.duel.model.forecasts
    # Against a perfect rival, the differential is the model's own loss.
    own = duel.differential(model.sample.actual)[duel.rows].mean()
    return float(-duel.differential(duel.rival_point)[duel.rows].mean() / (own or 1))


def _incomparable(result: Result, status: Status) -> Verdict:
    duel = result.duel
    assert duel.rival is not None
    ours, theirs = (
        horizons_of(sample, duel.scope.rows(sample))
        for sample in (duel.model.forecasts.sample, duel.rival.forecasts.sample)
    )
    cause = f" Their horizons are {ours} and {theirs}." if ours != theirs else ""
    return Verdict(
        status,
        f"Not supported: {duel.model.model} and {result.rival} did not do the same task. Of their "
        f"{duel.sizes[0]:,} and {duel.sizes[1]:,} forecasts, {duel.rows.sum():,} have the same "
        f"series, origin, target and actual.{cause}",
        "Run both from the same origins, at the same horizons.",
        {"rows": int(duel.rows.sum())},
    )


def horizons_of(sample: Sample, rows: Mask) -> str:
    steps = np.unique(sample.horizon[rows])
    return f"{steps[0]} to {steps[-1]}" if len(steps) > 4 else ", ".join(map(str, steps)) or "none"
