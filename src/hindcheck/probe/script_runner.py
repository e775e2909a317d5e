"""Work out a program's data and forecasts from its first run, and read them from the others."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from hindcheck._util.errors import AuditError
from hindcheck._util.wording import count, listing
from hindcheck.probe import crashes, notebook, stages
from hindcheck.probe.comparison import compare
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.sources import Sources
from hindcheck.probe.forecasts.candidates import Candidate
from hindcheck.probe.forecasts.choices import Choice
from hindcheck.probe.forecasts.discovery import OVERLOOKED, Discovery
from hindcheck.probe.forecasts.matching import Matcher
from hindcheck.probe.forecasts.origins import OriginFinder
from hindcheck.probe.forecasts.placing import Placer, TimedOutput, doubted
from hindcheck.probe.forecasts.roles import Roles
from hindcheck.probe.forecasts.searches import model_choices
from hindcheck.probe.forecasts.stated import LabelShifts, Predictions
from hindcheck.probe.forecasts.table_dates import CaptureDates, dates_of_scored, with_dates
from hindcheck.probe.forecasts.timing import OutputTiming, UndatedError
from hindcheck.probe.forecasts.unscored import Unscored
from hindcheck.probe.inside.records import (
    CapturePoint,
    Captures,
    Report,
    Tracing,
)
from hindcheck.probe.inside.reuse.store import Reuse
from hindcheck.probe.inside.sheets import Columns
from hindcheck.probe.options import ScriptOptions
from hindcheck.probe.program import Program
from hindcheck.probe.result import location_of
from hindcheck.probe.runner import Run, RunFailed
from hindcheck.probe.strategies.selection import Site, Strategies, find_strategies, without_trades
from hindcheck.probe.strategies.strategy import Strategy, numbered

_UNWATCHED = (
    "The forecasts that could be probed show no leak, but the probe cannot see into the process "
    "that starts at {}. If it makes forecasts, use a multiprocessing.Pool; if not, name the "
    "forecasts with --forecast EXPR."
)
_TOO_MANY = (
    "The forecasts that could be probed show no leak, but {} is scored {} than a run can keep. "
    "Gather the forecasts in one table, and name it with --forecast EXPR."
)
_MOST_RUNS_TO_PLACE = 12  # Most programs need none, and few more than three.


class ScriptRunner:
    """The `Runner` of a `Script`. The paths in its options start from `folder`."""

    isolated = True

    def __init__(self, script: ScriptOptions, program: Program, folder: Path) -> None:
        self.script, self.program, self.folder = script, program, folder
        self.inferred, self.obstacles = program.notes, list[str]()
        self.is_function = bool(program.job.function)

    @property
    def runs(self) -> int:
        return self.program.runs

    @property
    def replays_training(self) -> bool:
        return Reuse.within(self.program.job.access, is_control=False).has_steps

    def prepare(self) -> None:
        first = self.program.first_report()
        self.obstacles += self.program.contacts.obstacles()
        try:
            self._understand(self.program.without_caches(first))
        except RunFailed:
            raise
        except AuditError as error:
            if first.crashes:
                message = crashes.with_cause(str(error), first.crashes)
                raise AuditError(f"{message}{self.program.contacts.advice()}") from error
            raise AuditError(f"{error}{self.program.contacts.advice()}") from error
        self.inferred += crashes.notes(first.crashes)
        self.obstacles[:0] = crashes.obstacles(first.crashes, self.program.contacts.advice())

    def _understand(self, report: Report) -> None:
        self.inferred += notebook.notes(report.skipped)
        self.obstacles += notebook.obstacles(report.skipped)
        script, folder = self.script, self.folder
        self.sources = Sources.of(
            report,
            self.program.contacts.downloads,
            self.program.job.data,
            script.known,
            script.time,
            folder,
            script.order,
        )
        self.history = self.sources.history
        self.program.job = replace(
            self.program.job, compiled=report.compiled, reads_natively=report.reads_natively
        )
        self.obstacles += stages.unaccounted(report)
        self.handed_on: Mapping[str, Columns] = stages.tables_among(
            report.intermediate, report.captures
        )
        self.inferred += self.sources.notes
        self._find_outputs(report)
        self._account_for_inputs()

    def _account_for_inputs(self) -> None:
        """A table that cannot be placed in time bars no pass if no forecast depends on it."""
        sources, unused = self.sources, []
        if sources.accounts.unplaced:
            self.program.runs += 1
            self.sources = sources.of_unplaced()
            with suppress(RunFailed):
                run = self.run(Alteration(0, "rise"))
                found = list(compare(self.control, run, self.timings, self.history.last))
                differs = any(each.changed.any() or each.has_other_rows for each in found)
                if not differs and len(found) == len(self.control.outputs):
                    unused = [table.name for table in self.sources.history.tables]
            self.sources = sources
        self.inferred += sources.accounts.notes_of_unaltered(unused)
        self.obstacles += sources.accounts.obstacles(unused)

    def run(self, alteration: Alteration | None, tracing: Tracing | None = None) -> Run:
        try:
            report = self._report(alteration, tracing)
        except RunFailed as error:
            if alteration and self.sources.hashed:
                raise RunFailed(f"{error}. {self.sources.checksum_advice}") from error
            raise
        outputs = {each.name: each.read(report.captures, self.history) for each in self.chosen}
        outputs |= self.strategies.read(report.captures, alteration)
        if outputs and not any(outputs.values()):
            raise RunFailed(f"it did not make {listing(list(outputs))}")
        outputs |= {each.name: each.read(report.captures) for each in self.choices}
        return Run({name: output for name, output in outputs.items() if output}, report.trace)

    def handed_on_with(self, alteration: Alteration) -> Mapping[str, Columns]:
        points = {CapturePoint("file", path, ()) for path in self.handed_on}
        report = self._report(alteration, only=points.union(self.program.job.wanted or ()))
        return stages.tables_among(self.handed_on, report.captures)

    def _find_outputs(self, report: Report) -> None:
        """Its forecasts, its strategies and its choices among them. It must have some."""
        self.dates: CaptureDates = {}
        self.strategies, self.choices, figures = Strategies(), list[Choice](), list[Candidate]()
        captures = report.captures
        discovery = self._discovery(replace(report, captures=without_trades(captures)))
        if self.script.forecast:
            found = discovery.chosen(self.script.forecast)
        else:
            found = self._models(discovery)
            self.strategies = self._strategies(captures, found)
            if self.strategies.found and not self.is_function:
                found, figures = self._beside_strategies(discovery, found)
            elif self.strategies.unexplained and not found:  # All that it leaves may be earnings.
                raise AuditError(self.strategies.unexplained)
            elif not self.is_function:
                found = discovery.scored or discovery.others
            until = self.strategies.end(self.history.last)
            searches = model_choices(found, captures, discovery.placer, until)
            scores = (each.by_score(captures) for each in searches)
            self.choices = numbered([*self.strategies.choices, *searches, *scores])
        if not (found or self.strategies.found or self.choices):
            raise discovery.refusal()
        self._settle_on(discovery.unless_excused(found, figures))
        self._note_the_rest(report, discovery, found, figures)

    def _models(self, discovery: Discovery) -> list[TimedOutput]:
        """The forecasts that are surely no figures of a strategy."""
        if self.is_function:
            return discovery.chosen(())
        found = discovery.scored
        if not found and any(point.kind == "predicted" for point, _ in discovery.placer.captures):
            found = discovery.others  # It may trade on them, and score none.
        return list(filter(discovery.is_of_a_model, found))

    def _strategies(self, captures: Captures, models: Sequence[TimedOutput]) -> Strategies:
        own = _points_of(each.candidate for each in models)

        def rerun(
            alteration: Alteration | None,
            points: Collection[CapturePoint],
            garbled: Collection[Site] = (),
        ) -> Captures:
            self.program.runs += 1
            return self._report(alteration, only={*own, *points}, garbled=garbled).captures

        def forecasts_differ(captures: Captures) -> bool:
            pairs = ((e.output, e.candidate.read(captures, self.history)) for e in models)
            return any(new is not None and old.changed_in(new).any() for old, new in pairs)

        differ = forecasts_differ if models else None
        found = find_strategies(captures, self.history, rerun, differ, self.script.stops)
        self.inferred += found.notes
        self.obstacles += found.obstacles
        return found

    def _beside_strategies(
        self, discovery: Discovery, models: Sequence[TimedOutput]
    ) -> tuple[list[TimedOutput], list[Candidate]]:
        """The forecasts to test, and the formulas that change when the earnings are garbled."""
        formulas, figures = discovery.formulas_besides(models), []
        if formulas:
            self.program.runs += 1
            garbled = {point.texts for point in self.strategies.points}
            with suppress(RunFailed):
                captures = self._report(None, only=_points_of(formulas), garbled=garbled).captures
                figures = [each for each in formulas if discovery.differs_in(each, captures)]
        discovery.placer.skipped |= dict.fromkeys(figures, "computed from what a strategy earns")
        rest = set(formulas).difference(figures)
        return [*models, *(doubted(e) for e in discovery.scored if e.candidate in rest)], figures

    def _settle_on(self, found: Sequence[TimedOutput]) -> None:
        """From here on, a run captures only what is tested."""
        self.chosen = [each.candidate for each in found]
        tested: list[TimedOutput | Strategy | Choice] = [*found, *self.strategies.found]
        tested += self.choices
        self.control = Run({each.name: each.output for each in tested})
        timings = {each.name: each.timing for each in tested}
        for each in self.chosen if self.strategies.found else ():
            if not each.scored:  # The positions show whether its dates are origins.
                timings[each.name] = replace(timings[each.name], origins_if_dated_by_target=None)
        self.timings: Mapping[str, OutputTiming] = timings
        picks = (each.key[0] for each in self.choices)
        wanted = frozenset({*_points_of(self.chosen), *self.strategies.points, *picks})
        self.program.job = replace(self.program.job, wanted=wanted)

    def _discovery(self, report: Report) -> Discovery:
        script, captures = self.script, report.captures
        made = {text for capture in captures.values() for text in capture.texts}
        for expression in self.program.job.expressions:
            if not any(text.endswith(expression) for text in made):
                why = report.failures.get(expression, "it is no array, series or table")
                raise AuditError(f"{expression} was not found when the program ended: {why}.")

        @cache
        def rerun(alteration: Alteration) -> Captures:
            if rerun.cache_info().currsize >= _MOST_RUNS_TO_PLACE:
                raise UndatedError("has actuals that were not found in the data")
            self.program.runs += 1
            return self._report(alteration).captures

        shifts = LabelShifts(list(report.compiled), report.shifts)
        steps = sorted(set(shifts.least.values()))
        matcher = Matcher(self.history, script.horizon, report.splits, steps)
        self.dates = dates_of_scored(captures, self.handed_on.values(), matcher)
        captures = with_dates(captures, self.dates)
        roles = Roles(matcher, Predictions(captures), rerun)
        finder = OriginFinder(self.history, matcher, script.horizon, script.dated_by)
        lost_scores = any(crash.could_score for crash in report.crashes)
        placer = Placer(captures, roles, shifts, finder, rerun, lost_scores)
        return Discovery(placer, Unscored(captures, roles, self.handed_on, script.actual))

    def _note_the_rest(
        self,
        report: Report,
        discovery: Discovery,
        found: Sequence[TimedOutput],
        figures: Collection[Candidate],
    ) -> None:
        """What was left out, and whether that bars a pass."""
        if overlooked := discovery.overlooked(found, figures):
            self.obstacles.append(OVERLOOKED.format(listing(overlooked)))
        for point, text in {each.forecast.point: each.text for each in self.chosen}.items():
            if calls := report.dropped.get((point, "too many")):
                self.obstacles.append(_TOO_MANY.format(text, count(calls, "more time")))
            if calls := report.dropped.get((point, "repeats")):
                times = count(calls, "further score")
                self.inferred.append(f"Not probed: {times} of {text} on the same actuals")
        if report.unwatched and not self.script.forecast:
            self.obstacles.append(_UNWATCHED.format(location_of(*report.unwatched[0])))
        if (found or figures) and (skipped := discovery.placer.reasons(found)):
            self.inferred.append(f"Not probed: {listing(skipped)}")

    def _report(
        self,
        alteration: Alteration | None,
        tracing: Tracing | None = None,
        only: Collection[CapturePoint] | None = None,
        garbled: Collection[Site] = (),
    ) -> Report:
        altered = partial(self.sources.altered, alteration) if alteration else None
        report = self.program.report(altered, tracing, only=only, garbled=garbled)
        return replace(report, captures=with_dates(report.captures, self.dates))


def _points_of(candidates: Iterable[Candidate]) -> set[CapturePoint]:
    sheets = (sheet for each in candidates for sheet in (each.forecast, each.actual))
    return {each.point for each in sheets if each}
