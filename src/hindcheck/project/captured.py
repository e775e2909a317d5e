"""Put the forecasts that a probe captured to every rule of `check`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats
from hindcheck._util.errors import AuditError
from hindcheck._util.wording import count, listing
from hindcheck.core.findings import Finding, Status
from hindcheck.core.forecasts import Forecasts, Kind, Sample
from hindcheck.core.verdict import Verdict
from hindcheck.probe import ProbeResult
from hindcheck.probe.blame.plugs import plugged
from hindcheck.probe.captured import CapturedModel, captured
from hindcheck.probe.forecasts.matching import is_discrete
from hindcheck.probe.lateness import measured_leads
from hindcheck.probe.runner import Runner
from hindcheck.project.checking import rule_inputs
from hindcheck.readers import bounds, returns
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.options import CheckOptions
from hindcheck.readers.reactions import could_be_path
from hindcheck.rules.auditing import Audit, audit
from hindcheck.rules.registry import RULES
from hindcheck.scoring.kinds import quantity_of
from hindcheck.scoring.kinds.classes import Classes
from hindcheck.scoring.scores import Scored
from hindcheck.tables import words

OF_SKILL = ("trading", "calibration")
"""A pass of one of these says nothing of forecasts that saw the future."""
OF_MOVES = ("direction", "copies-last-value")
"""Nor does any result of these: what follows the target's own day also follows the day before."""


@dataclass(frozen=True, eq=False)
class PipelineModel:
    """One model, as the rules take it and as the probe finds it in another run."""

    forecasts: Forecasts
    captured: CapturedModel
    sample: Sample
    """All of its rows, with or without a forecast."""

    def in_order(self, values: Floats) -> Floats:
        """One value for each captured cell, laid out like `forecasts`."""
        order = self.sample.table_order
        return values[order][np.isfinite(self.captured.point[order])]


def audit_captured(
    result: ProbeResult, runner: Runner | None, options: CheckOptions, **inputs: Any
) -> tuple[Audit, list[PipelineModel]]:
    """The probe's findings and those of the rules, and the models that they are about."""
    if runner is None:
        return audit(probe=result, notes=result.inferred, **inputs), []
    found, subject = captured(runner), result.finding.subject
    notes, unscored = [*result.inferred, *found.notes], dict(found.unscored)
    models = list(_models(found.models, options, subject, notes, unscored))
    if not (models or unscored):
        unscored[subject] = "has no forecast whose actual is known"
    status = Status.NOT_CHECKED if models else Status.ERROR
    fix = "Name the forecasts with --forecast EXPR, and their actuals with --actual EXPR."
    earlier = [
        Finding("unscored", status, name, f"{name} {why}, so it was not scored.", fix)
        for name, why in unscored.items()
    ]
    strategies = {model.forecasts.model: model.captured.strategy for model in models}
    if variants := {
        n: each.variants for n, each in strategies.items() if each and each.variants > 1
    }:
        inputs["variants"] = variants
    whole = audit(
        [model.forecasts for model in models],
        probe=result,
        earlier=earlier,
        # Rows that the probe has dated look shuffled only because a leak fits them so well.
        rules=[name for name in RULES if not (name == "shuffled" and result.leaks)],
        test=options.test,
        loss=options.loss,
        notes=[*notes, *_units_notes(models)],
        **rule_inputs(options, inputs),
    )
    return replace(whole, findings=list(_beside_the_probe(whole.findings, result))), models


def _beside_the_probe(findings: Sequence[Finding], result: ProbeResult) -> Iterator[Finding]:
    """The probe has the last word on look-ahead, and a leak takes away the credit for skill."""
    has_leak = result.status is Status.FAIL
    for finding in findings:
        is_probes = any(finding is each for each in (*result.findings, result.unchecked))
        is_second = finding.rule == "lookahead" and not is_probes
        if is_second and (has_leak or finding.status is Status.NOT_CHECKED):
            continue
        is_credit = finding.rule in OF_SKILL and finding.status is Status.PASS
        if has_leak and (is_credit or finding.rule in OF_MOVES):
            message = "It says nothing of a program that leaks."
            yield replace(finding, status=Status.NOT_CHECKED, message=message, fix="")
        elif has_leak and finding.rule == "too-good" and finding.fix:
            yield replace(finding, fix="Repair the leaks.")
        else:
            yield finding


def _models(
    found: Sequence[CapturedModel],
    options: CheckOptions,
    file: str,
    notes: list[str],
    unscored: dict[str, str],
) -> Iterator[PipelineModel]:
    found = [each for each in found if np.isfinite(each.point).any()]
    points = [each for each in found if not bounds.is_bound(each.column)]
    medians = bounds.medians([each.column for each in found])
    points = points or [each for each in found if each.column in medians] or list(found)
    all_baselines = all(words.BASELINE(each.name) for each in points)
    uses: Counter[str] = Counter()
    for model in points:
        uses[model.name] += 1
        name = model.name if uses[model.name] == 1 else f"{model.name} ({uses[model.name]})"
        try:
            sample = _sample(model, options.kind)
            forecasts = Forecasts.of(
                name,
                sample,
                np.where(np.isfinite(model.point), model.point, np.nan),
                quantiles=_quantiles(model, points, found, options, notes),
                is_baseline=bool(words.BASELINE(model.name)) and not all_baselines,
                file=file,
            )
            quantity_of(forecasts)
        except AuditError as error:
            unscored[name] = f"cannot be read ({str(error).rstrip('.')})"
        else:
            is_stated = model.is_stated or options.horizon is not None
            yield PipelineModel(forecasts if is_stated else _assuming(forecasts), model, sample)


def _assuming(forecasts: Forecasts) -> Forecasts:
    """What may be one long path meets a baseline of one step, and the verdict must say so."""
    sample = forecasts.sample
    is_unbroken = np.count_nonzero(sample.origin[1:] != sample.target[:-1]) < len(sample) / 10
    if not (is_unbroken and sample.longest_horizon == 1 and quantity_of(forecasts).is_level):
        return forecasts
    loses = np.nansum(np.abs(forecasts.point - sample.actual) - np.abs(sample.move)) > 0
    if not (loses and could_be_path(forecasts)):
        return forecasts
    clause = "each forecast is for one step ahead, and no part of one long path (--horizon)"
    return replace(forecasts, sample=replace(sample, assumptions=(clause,)))


def _sample(model: CapturedModel, stated: Kind | None) -> Sample:
    def of(kind: Kind) -> Sample:
        return Sample.from_table(
            model.rows, kind=kind, history=model.known, kind_inferred=not stated
        )

    if model.strategy:
        return Sample.from_table(model.rows, kind="position")
    if stated:
        return of(stated)
    if model.units and model.units.is_return:
        return of("return")
    if not model.units and is_discrete(model.rows["actual"].to_numpy()):
        # Classes that are not numbered in a row, as named ones are, would pass for amounts.
        is_plain = isinstance(quantity_of(Forecasts.of("", of("level"), model.point)), Classes)
        return of("level" if is_plain else "class")
    sample = of("level")
    point = model.point[sample.table_order]
    may_be_returns = returns.changes_sign(sample.history.value) and not is_discrete(sample.actual)
    is_return = may_be_returns and returns.look_like_returns(sample, point, named=False)
    return of("return") if is_return else sample


def _quantiles(
    model: CapturedModel,
    points: Sequence[CapturedModel],
    found: Sequence[CapturedModel],
    options: CheckOptions,
    notes: list[str],
) -> dict[float, Floats]:
    """Those that stand beside it in its table."""

    def beside(others: Sequence[CapturedModel]) -> dict[str, Floats]:
        same = (each for each in others if each.parts[0].output is model.parts[0].output)
        return {each.column: each.point for each in same if each.rows.equals(model.rows)}

    if not model.column:
        return {}
    columns = beside(found)
    table = ForecastTable(model.name, pd.DataFrame(columns), options)
    levels = bounds.quantiles_of(table, list(beside(points)), list(columns))[model.column]
    notes += [note for note in table.notes if note not in notes]
    return {level: columns[name] for level, name in levels.items()}


def _units_notes(models: Sequence[PipelineModel]) -> Iterator[str]:
    names: dict[str, list[str]] = {}
    for model in models:
        units, how = model.captured.units, "in the program's own units"
        if model.captured.strategy:
            how = "as positions, each held over the bar after its fill, before any cost of its own"
        elif units:
            how = f"as {units.title}" if units.is_return else f"in the units of {units.series.name}"
            if units.is_scaled or (units.title != units.series.name and not units.is_return):
                scaled = ", on another scale" if units.is_scaled else ""
                how += f". The program forecasts {units.title}{scaled}, so its own figures differ"
        names.setdefault(how, []).append(model.forecasts.model)
    for how, alike in names.items():
        yield f"Scored {listing(alike)} {how}."


def late_forecasts(
    runner: Runner,
    result: ProbeResult,
    scores: Mapping[PipelineModel, Scored],
    findings: Sequence[Finding],
) -> tuple[list[Finding], int]:
    """The findings, with a warning for each model that runs show to be late; and those runs.

    Only a model that loses one step ahead, and whose numbers alone show no misalignment, is tried.
    """
    known = {f.subject for f in findings if f.rule == "misaligned" and f.status is Status.FAIL}
    suspects = {
        model.captured: model.forecasts
        for model, scored in scores.items()
        if scored.pooled.plainly_worse
        and scored.sample.longest_horizon == 1
        and (model.captured.origins + 1 == model.captured.targets).all()
        and scored.model not in known
    }
    if not suspects or not (result.no_more_leaks or result.status is Status.PASS):
        return list(findings), 0
    tight = plugged(runner, [leak.plug for leak in result.leaks if leak.plug])
    leads, runs = measured_leads(tight, list(suspects))
    late = {
        suspects[model].model: Verdict(
            Status.WARN,
            f"The forecasts stand {count(lead - 1, 'row')} late: they "
            f"first respond to altered data after {lead} steps, not 1.",
            "Join forecasts to actuals by date, and look for a slice by the window's length. If "
            f"they are meant to look that far ahead, say --horizon {lead}.",
            offset=lead - 1,
        ).about(suspects[model], "misaligned")
        for model, lead in leads.items()
    }
    others = [f for f in findings if not (f.rule == "misaligned" and f.subject in late)]
    return [*others, *late.values()], runs
