"""Find the forecasts that each claim is about, and hand it to the judge of its kind."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hindcheck.claims.comparisons import (
    Result,
    horizons_of,
    judge_beats,
    judge_best,
    judge_does_not_beat,
)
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
from hindcheck.claims.verdict import Verdict
from hindcheck.findings import AuditError, Status
from hindcheck.forecasts import Forecasts, Sample
from hindcheck.scores import Scored
from hindcheck.toml_files import suggestion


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
                return judge_beats(*self._results(claim))
            case Best():
                return judge_best(self._results(claim))
            case DoesNotBeat():
                return judge_does_not_beat(self._results(claim))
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


def _nothing_in(scope: Scope, samples: Sequence[Sample]) -> str:
    series = f" on {scope.series}" if scope.series is not None else ""
    rows = Scope(scope.series, None).rows(samples[0])
    if not rows.any():
        return f"No forecast{series} can be scored."
    horizons = horizons_of(samples[0], rows)
    return f"No forecast{series} is at horizon {scope.horizon}. Those read are at {horizons}."


def _match(name: str, known: Iterable[str], what: str) -> str:
    known = list(known)
    alike = [name] if name in known else [k for k in known if name_key(k) == name_key(name)]
    if len(alike) != 1:
        raise AuditError(
            f'No {what} called "{name}" was scored. {suggestion(name, alike or known)}'
        )
    return alike[0]
