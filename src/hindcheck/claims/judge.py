"""Each claim against the forecasts: confirmed, contradicted or not supported."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from hindcheck import wording
from hindcheck.arrays import Mask
from hindcheck.claims.duels import Duel, Family, Scope
from hindcheck.claims.kinds import (
    Beats,
    Best,
    Calibrated,
    Claim,
    Comparison,
    DoesNotBeat,
    Figure,
    means_baseline,
    name_key,
)
from hindcheck.claims.measures import coverage_test, judge_coverage, judge_figure
from hindcheck.claims.metrics import METRICS
from hindcheck.claims.verdict import Verdict, number
from hindcheck.findings import AuditError, Status
from hindcheck.forecasts import Forecasts, Sample
from hindcheck.scores import SIGNIFICANCE, Scored
from hindcheck.stats import MIN_INDEPENDENT_ORIGINS
from hindcheck.toml_files import suggestion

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


@dataclass
class Judge:
    claims: Sequence[Claim]
    forecasts: Sequence[Forecasts]
    scores: Sequence[Scored]
    no_credit: Mapping[str, str]
    """By model, a rule that finds its forecasts unsound, so that they can support no boast."""
    no_baseline: Mapping[str, str]
    """By model, a rule that voids its comparison with the baseline."""
    _families: dict[tuple[str, bool, bool], Family] = field(default_factory=dict)

    def verdict(self, claim: Claim) -> Verdict:
        try:
            verdict = self._verdict(claim)
        except AuditError as error:
            return Verdict(Status.ERROR, str(error))
        believed = verdict.status in {Status.PASS, Status.WARN}
        if believed and not isinstance(claim, DoesNotBeat):
            model = self._model(claim.model).model
            no_baseline = self.no_baseline if isinstance(claim, Beats) else {}
            if fault := self.no_credit.get(model) or no_baseline.get(model):
                message = f"Not supported until the `{fault}` finding on {model} is resolved."
                return replace(verdict, status=Status.FAIL, message=message, fix="")
        return verdict

    def _verdict(self, claim: Claim) -> Verdict:
        match claim:
            case Beats():
                return _beats(*self._results(claim))
            case Best():
                return _best(self._results(claim))
            case DoesNotBeat():
                return _does_not_beat(self._results(claim))
        scored = self._model(claim.model)
        scope = self._scope(claim, [scored])
        if isinstance(claim, Calibrated):
            coverage = coverage_test(claim, scored, scope)
            return judge_coverage(claim, coverage, sum(type(c) is Calibrated for c in self.claims))
        assert isinstance(claim, Figure)
        whole = next(each for each in self.forecasts if each.model == scored.model)
        return judge_figure(claim, whole, scored, scope)

    def _model(self, name: str | None) -> Scored:
        models = {scored.model: scored for scored in self.scores}
        if name is not None:
            return models[_match(name, models, "model")]
        candidates = [scored for scored in self.scores if not scored.forecasts.is_baseline]
        if len(candidates) != 1:
            raise AuditError(f'The claim needs a "model". {suggestion("", models)}')
        return candidates[0]

    def _scope(self, claim: Claim, models: Sequence[Scored]) -> Scope:
        samples = list({scored.forecasts.sample: None for scored in models})
        series = claim.series
        if series is not None:
            names = {name: None for sample in samples for name in sample.names if name}
            if not names:
                raise AuditError('The forecasts name no series, so leave "series" out.')
            series = _match(series, names, "series")
        scope = Scope(series, claim.horizon)
        if not any(scope.rows(sample).any() for sample in samples):
            raise AuditError(_nothing_in(scope, samples))
        return scope

    def _reference(self, claim: Comparison) -> Scored | None:
        """The side that all of a claim's duels share. None is the baseline."""
        if isinstance(claim, Beats | DoesNotBeat):
            name = claim.beats if isinstance(claim, Beats) else claim.does_not_beat
            known = ["random walk", "baseline", *(scored.model for scored in self.scores)]
            return None if means_baseline(name) else self._model(_match(name, known, "model"))
        return self._model(claim.model)

    def _duels(self, claim: Comparison) -> list[Duel]:
        reference, metric = self._reference(claim), self._metric(claim)
        if isinstance(claim, Best):
            assert reference is not None
            scope = self._scope(claim, [reference])
            named = [None if means_baseline(name) else self._model(name) for name in claim.among]
            rivals = named or [s for s in self.scores if scope.rows(s.forecasts.sample).any()]
            duels = [Duel(reference, rival, metric, scope) for rival in rivals]
        else:
            everyone = isinstance(claim, DoesNotBeat) and claim.model is None
            models = [scored for scored in self.scores if not scored.forecasts.is_baseline]
            models = models if everyone else [self._model(claim.model)]
            scope = self._scope(claim, models)
            duels = [Duel(model, reference, metric, scope) for model in models]
        duels = [duel for duel in duels if duel.model is not duel.rival and duel.sizes[0]]
        if not duels:
            raise AuditError("There is no other model to compare with.")
        if any(np.isnan(duel.value(duel.rival_point)) for duel in duels if duel.comparable):
            raise AuditError(f"{METRICS[metric].title} is undefined on these actuals.")
        return duels

    def _metric(self, claim: Comparison) -> str:
        return claim.metric or {"absolute": "mae", "squared": "rmse"}[self.scores[0].loss]

    def _shape(self, claim: Comparison) -> tuple[str, bool, bool]:
        return self._metric(claim), claim.series is None, claim.horizon is None

    def _results(self, claim: Comparison) -> list[Result]:
        duels, shape = self._duels(claim), self._shape(claim)
        if shape not in self._families:
            references = self._references(shape)
            self._families[shape] = Family(self.scores, references, shape[0], duels[0].scope)
        family = self._families[shape]
        return [Result(duel, family.corrected(duel.test[1]), len(family)) for duel in duels]

    def _references(self, shape: tuple[str, bool, bool]) -> Iterable[Scored | None]:
        for claim in self.claims:
            if isinstance(claim, Comparison) and self._shape(claim) == shape:
                try:
                    yield self._reference(claim)
                except AuditError:
                    continue  # That claim reports its own mistake.
                if isinstance(claim, Best) and any(map(means_baseline, claim.among)):
                    yield None


def _beats(result: Result) -> Verdict:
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


def _best(results: Sequence[Result]) -> Verdict:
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


def _does_not_beat(results: Sequence[Result]) -> Verdict:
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
        _horizons(sample, duel.scope.rows(sample))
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


def _horizons(sample: Sample, rows: Mask) -> str:
    steps = np.unique(sample.horizon[rows])
    return f"{steps[0]} to {steps[-1]}" if len(steps) > 4 else ", ".join(map(str, steps)) or "none"


def _nothing_in(scope: Scope, samples: Sequence[Sample]) -> str:
    series = f" on {scope.series}" if scope.series is not None else ""
    rows = Scope(scope.series, None).rows(samples[0])
    if not rows.any():
        return f"No forecast{series} can be scored."
    horizons = _horizons(samples[0], rows)
    return f"No forecast{series} is at horizon {scope.horizon}. Those read are at {horizons}."


def _match(name: str, known: Iterable[str], what: str) -> str:
    known = list(known)
    alike = [name] if name in known else [k for k in known if name_key(k) == name_key(name)]
    if len(alike) != 1:
        raise AuditError(
            f'No {what} called "{name}" was scored. {suggestion(name, alike or known)}'
        )
    return alike[0]
