"""Pick a program's forecasts and actuals out of all that its first run showed.

The best evidence is what it passes to a metric and the files that it writes. Failing those, it is
the variables that are named like forecasts.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hindcheck.findings import AuditError
from hindcheck.probe.alter import Alteration
from hindcheck.probe.history import History
from hindcheck.probe.inside import names
from hindcheck.probe.inside.sheets import Sheet
from hindcheck.probe.outputs import Output, find_actual, read_output
from hindcheck.probe.runner import Timing
from hindcheck.probe.timing import Clock, Undated
from hindcheck.wording import listing

Key = tuple[Any, int]
"""A place in the program, and how often it had been passed before."""
Sightings = Mapping[Key, Mapping[str, Any]]

_ANY_PAIR = re.compile(r"|pearsonr|spearmanr")  # are also used on features
_FEATURES = re.compile(r"(?i)(?<![a-z])x(?![a-z])|xte|testx|feat|input|exog|idx|index|mask|date")
_RESULTS = re.compile(r"(?i)submission|result|output|backtest|signal")


@dataclass(frozen=True)
class Pick:
    """Where to find one output in any run."""

    name: str
    forecast: tuple[Key, int]
    actual: tuple[Key, int] | None = None
    actual_column: str | None = None
    guessed: bool = False
    scored: bool = False

    @property
    def places(self) -> set[Any]:
        return {key[0] for key, _ in filter(None, (self.forecast, self.actual))}

    def read(self, sightings: Sightings, history: History) -> Output | None:
        sheet, actual = (
            sightings[place[0]]["sheets"][place[1]] if place and place[0] in sightings else None
            for place in (self.forecast, self.actual)
        )
        if sheet is None:
            return None
        if actual and _rows(actual) != _rows(sheet):
            actual = None
        if actual and self.actual_column in actual["columns"]:
            actual = {**actual, "columns": {"": actual["columns"][self.actual_column]}}
        # All that a metric is given counts, whatever its columns are called.
        numeric = [name for name, values in sheet["columns"].items() if values.dtype.kind != "M"]
        output = read_output(self.name, sheet, history, actual, numeric if self.scored else ())
        return replace(output, guessed=output.guessed or self.guessed, group=self.forecast[0][0])


@dataclass(frozen=True)
class Found:
    pick: Pick
    output: Output
    timing: Timing

    @property
    def origins(self) -> Any:
        return self.timing.origins[np.isfinite(self.output.values).any(axis=1)]


@dataclass
class Discovery:
    sightings: Sightings
    clock: Clock
    rerun: Callable[[Alteration], Sightings]
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each other candidate was not taken."""

    def find(self, expressions: Sequence[str], actual: str | None) -> list[Found]:
        """`expressions` and `actual` are the user's own choice, if they made one."""
        chosen = [pick for pick in self._of("chosen") if pick.name in expressions]
        chosen += [p for p in self._of("file") if any(p.name.endswith(e) for e in expressions)]
        if chosen := chosen or list(self._of("returned")):
            return self._chosen(chosen, actual)

        files = [pick for pick in self._of("file") if self._holds_forecasts(pick)]
        found = self._held_out(self._timed([*self._scored(), *self._paired(files, actual)]))
        if models := [each for each in found if not self._is_baseline(each)]:
            return _distinct(models)

        variables = [pick for pick in self._of("variable") if self._holds_forecasts(pick)]
        named = _distinct(self._held_out(self._timed(self._paired(variables, actual))), scaled=True)
        # An undated array may be as long as the test period and yet forecast what comes after.
        undated = {each.output.group for each in named if not self._has_dates(each.pick)}
        if (named or found) and len(undated) < 2:
            return named or _distinct(found)
        candidates = dict.fromkeys(each.pick.name for each in named)
        others = [f"{name} ({why})" for name, why in self.skipped.items()]
        if not candidates and not others:
            raise AuditError(
                "Found no forecasts: nothing was passed to a metric, written to a file or named "
                "like one. Name them with --forecast EXPR."
            )
        raise AuditError(
            "Cannot tell which are the forecasts. Name them with --forecast EXPR, and if they have "
            f"no dates, their actuals with --actual EXPR. Candidates: {listing([*candidates, *others], 12)}."
        )

    def _chosen(self, picks: list[Pick], actual: str | None) -> list[Found]:
        found = []
        for pick in self._paired(_numbered(picks), actual):
            output = self._read(pick, self.sightings)
            try:
                timing = self.clock.timing(output, self._rerunner(pick))
            except Undated as error:
                if not (self.clock.dated_by or pick.forecast[0][0][0] == "returned"):
                    raise AuditError(
                        f"{error}. Name the actuals with --actual EXPR, or give --dated-by if the "
                        "last forecast belongs to the last row of the data."
                    ) from error
                timing = self.clock.at_the_end(output)
            found.append(self._after_training(Found(pick, output, timing)))
        return found

    def _of(self, kind: str) -> Iterator[Pick]:
        for key, sighting in self.sightings.items():
            if sighting["kind"] == kind:
                yield Pick(sighting["texts"][0], (key, 0))

    def _scored(self) -> Iterator[Pick]:
        for key, sighting in self.sightings.items():
            if sighting["kind"] != "metric":
                continue
            texts, sheets = sighting["texts"], sighting["sheets"]
            named = [names.is_forecast(text) for text in texts]
            if _ANY_PAIR.fullmatch(sighting["label"]) and not any(named):
                if sighting["label"] or any(map(_FEATURES.search, texts)):
                    continue
            widths = [len(sheet["columns"]) for sheet in sheets]
            if widths[0] != widths[1] and not any(named) and any(map(_FEATURES.search, texts)):
                continue
            side = named.index(True) if sum(named) == 1 else self._forecast_side(texts, sheets)
            pick = Pick(texts[side], (key, side), (key, 1 - side), scored=True)
            if any(map(names.is_fitted, texts)) and not any(map(names.is_held_out, texts)):
                self.skipped[pick.name] = "fitted to the training rows"
            else:
                yield pick

    def _forecast_side(self, texts: Sequence[str], sheets: Sequence[Sheet]) -> int:
        """The actuals are found in the data, and later than a copy of the past is."""
        latest = [self._latest_target(sheet) for sheet in sheets]
        if latest[0] != latest[1]:
            return int(np.argmin(latest))
        return 0 if names.is_actual(texts[1]) and not names.is_actual(texts[0]) else 1

    def _latest_target(self, sheet: Sheet) -> int:
        values = next(iter(sheet["columns"].values()))
        if values.dtype.kind not in "biuf":
            return -1
        matches = self.clock.matcher.matches(values.astype(float))
        return max((int(match.places.max()) for match in matches), default=-1)

    def _holds_forecasts(self, pick: Pick) -> bool:
        sighting = self.sightings[pick.forecast[0]]
        name = Path(pick.name).stem if sighting["kind"] == "file" else pick.name
        columns = sighting["sheets"][0]["columns"]
        results = sighting["kind"] == "file" and _RESULTS.search(name)
        results = results and any(map(names.is_actual, columns))
        if not (results or any(map(names.is_forecast, (name, *columns)))):
            return False
        if names.is_fitted(name) and not names.is_held_out(name):
            self.skipped[pick.name] = "fitted to the training rows"
        elif names.is_future(name) and not self._has_dates(pick):
            self.skipped[pick.name] = "beyond the data"
        return pick.name not in self.skipped and not _FEATURES.search(name)

    def _paired(self, picks: Sequence[Pick], actual: str | None) -> Iterator[Pick]:
        """Give each the likeliest actuals of its length, unless it has its own."""
        for pick in picks:
            (_, call), _ = pick.forecast
            sheet = self.sightings[pick.forecast[0]]["sheets"][0]
            options = [
                (rank, place[0][1] != call, place, column)
                for rank, place, column in self._actuals(actual)
                if _rows(self.sightings[place[0]]["sheets"][place[1]]) == _rows(sheet)
                and place[0] != pick.forecast[0]
            ]
            if actual and not options:
                raise AuditError(
                    f"{actual} and {pick.name} differ in length, or one was never set."
                )
            own, guessed = find_actual(sheet["columns"], self.clock.history.column_names)
            if options and (actual or len(sheet["columns"]) == 1 or not own or guessed):
                rank, _, place, column = min(options, key=lambda option: option[:2])
                pick = replace(pick, actual=place, actual_column=column, guessed=rank == 3)
            yield pick

    def _actuals(self, stated: str | None) -> Iterator[tuple[int, tuple[Key, int], str | None]]:
        """What may be actuals, ranked: those that are scored, named so, or only held out."""
        if stated:
            yield from ((0, p.forecast, None) for p in self._of("chosen") if p.name == stated)
            return
        yield from ((1, pick.actual, None) for pick in self._scored() if pick.actual)
        for pick in self._of("variable"):
            if (
                names.is_forecast(pick.name)
                or names.is_fitted(pick.name)
                or _FEATURES.search(pick.name)
            ):
                continue
            columns = self.sightings[pick.forecast[0]]["sheets"][0]["columns"]
            inner, guessed = find_actual(columns, self.clock.history.column_names)
            if names.is_actual(pick.name) and (len(columns) == 1 or not inner):
                yield 2, pick.forecast, None
            elif inner or len(columns) == 1:
                yield 3 if guessed else 2, pick.forecast, next(iter(inner), None)

    def _timed(self, picks: Sequence[Pick] | Iterator[Pick]) -> list[Found]:
        found = []
        for pick in _numbered(list(picks)):
            try:
                output = self._read(pick, self.sightings)
                each = Found(pick, output, self.clock.timing(output, self._rerunner(pick)))
                if not (each.origins < self.clock.history.last).any():
                    raise Undated(f"{pick.name} is beyond the data")
                found.append(each if pick.scored else self._after_training(each))
            except AuditError as error:
                self.skipped[pick.name] = str(error).removeprefix(f"{pick.name} ").rstrip(".")
        return found

    def _held_out(self, found: Sequence[Found]) -> list[Found]:
        """Drop what was scored before the test period, or on the training rows as well."""
        groups: dict[Hashable, list[Any]] = {}
        for each in found:
            groups.setdefault(each.output.group, []).append(each.origins)
        ends = {group: max(each.max() for each in calls) for group, calls in groups.items()}
        rivals = [each.origins for each in found if not self._is_baseline(each)]
        kept = []
        for each in found:
            start, size = each.origins.min(), np.ptp(each.origins)
            later = [other for other in rivals if other.min() > start + size / 3]
            covers_training = self._starts_early(each) and any(
                size > 1.5 * np.ptp(o) for o in later
            )
            if any(other.min() >= ends[each.output.group] - size // 10 for other in later):
                self.skipped[each.pick.name] = "ends before the test period"
            elif covers_training:
                self.skipped[each.pick.name] = "covers the training rows"
            else:
                kept.append(each)
        return kept

    def _after_training(self, found: Found) -> Found:
        """Forecasts that nothing scores may begin with fitted values. Go by the test set."""
        if not self._starts_early(found) or found.output.origins is not None:
            return found
        history, starts = self.clock.history, []
        for pick in self._of("variable"):
            sheet = self.sightings[pick.forecast[0]]["sheets"][0]
            if names.is_held_out(pick.name) and 2 * _rows(sheet) < len(found.origins):
                try:
                    dates = read_output(
                        pick.name, sheet, history, None, list(sheet["columns"])[-1:]
                    ).dates
                except (AuditError, KeyError):
                    dates = None
                by_count = history.last + 1 - _rows(sheet)
                starts.append(by_count if dates is None else int(history.steps(dates).min()))
        if not starts:
            return found
        timing = found.timing.since(max(starts) - 1, history)
        return replace(found, timing=timing)

    def _starts_early(self, found: Found) -> bool:
        return bool(found.origins.min() < 0.12 * self.clock.history.last)

    def _is_baseline(self, found: Found) -> bool:
        """A constant, or a copy of the past. Clearing one says nothing of the model."""
        values = found.output.values[:, 0]
        if not np.nanmax(values) > np.nanmin(values):
            return bool(re.search(r"(?i)naive|base|mean|zero|full|ones|last", found.pick.name))
        return self.clock.matcher.is_copy(values, found.timing.origins)

    def _has_dates(self, pick: Pick) -> bool:
        sheet = self.sightings[pick.forecast[0]]["sheets"][0]
        return any(v.dtype.kind == "M" for part in sheet.values() for v in part.values())

    def _read(self, pick: Pick, sightings: Sightings) -> Output:
        if (output := pick.read(sightings, self.clock.history)) is None:
            raise Undated(f"{pick.name} is not made on other data")
        return output

    def _rerunner(self, pick: Pick) -> Callable[[Alteration], Output]:
        return lambda alteration: self._read(pick, self.rerun(alteration))


def _rows(sheet: Sheet) -> int:
    return len(next(iter(sheet["columns"].values())))


def _numbered(picks: Sequence[Pick]) -> list[Pick]:
    """With distinct names."""
    texts = [pick.name for pick in picks]
    return [
        replace(pick, name=f"{pick.name} #{before + 1}") if before else pick
        for number, pick in enumerate(picks)
        for before in [texts[:number].count(pick.name)]
    ]


def _distinct(found: Sequence[Found], scaled: bool = False) -> list[Found]:
    """Each set of forecasts once. With `scaled`, a rescaled copy is the same set."""

    def repeats(one: Found, other: Found) -> bool:
        a, b = (each.output.values[np.isfinite(each.output.values)] for each in (one, other))
        if a.shape != b.shape:
            return False
        if (scaled or not one.pick.scored) and np.ptp(a) and np.ptp(b):
            return bool(np.corrcoef(a, b)[0, 1] > 1 - 1e-6)
        return np.array_equal(a, b)

    kept: list[Found] = []
    for each in found:
        twin = next((number for number, other in enumerate(kept) if repeats(each, other)), None)
        if twin is None:
            kept.append(each)
        elif each.pick.scored and (each.origins.max() > kept[twin].origins.max()):
            kept[twin] = each  # the other compared them with the last known values
    return kept
