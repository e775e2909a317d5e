"""Find the searches among a model's settings that are scored on the test period.

A pick is one if it takes the best of scores that follow the errors of one line's forecasts, those
forecasts are of the same rows and differ by their settings, and no later rows are forecast.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats, Ints
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.forecasts.candidates import SheetAddress, Value
from hindcheck.probe.forecasts.choices import Choice, Key, Pick
from hindcheck.probe.forecasts.placing import LATE, Placer, TimedOutput
from hindcheck.probe.inside.captures import MOST_REPEATS
from hindcheck.probe.inside.picks import FEWEST_VARIANTS
from hindcheck.probe.inside.records import CapturePoint, Captures
from hindcheck.probe.inside.sheets import Sheet

_FOLLOWS = 0.8  # the rank correlation of the program's own measure with the nearest of ours
_FIRST_FOLD = 1 / 6  # of the rows, as in scikit-learn's usual five splits by time
_SETTINGS_A_NAME = 2  # With fewer, most variants have a name of their own.


class _Trial(NamedTuple):
    """One time that a line scored forecasts."""

    rows: Hashable
    """The same for all that end with the same actuals."""
    name: Hashable
    """The same for all that differ only by numbers among their settings."""
    losses: Floats


def model_choices(
    found: Sequence[TimedOutput], captures: Captures, placer: Placer, traded_until: int
) -> list[Choice]:
    """For the forecasts that are tested. Positions are held up to the step `traded_until`."""
    last = placer.finder.history.last
    picks = [Pick.at(key, captures) for key in captures if key[0].kind == "pick"]
    picks = [each for each in picks if each.among >= FEWEST_VARIANTS]
    # A search that ends before this step is on validation rows.
    end = max(int(LATE * last), traded_until, *(min(each.end, last) for each in found))
    places: dict[CapturePoint, list[TimedOutput]] = defaultdict(list)
    for each in found if picks else ():
        if each.candidate.scored and not each.timing.question:
            places[each.candidate.forecast.point].append(each)
    choices: dict[CapturePoint, Choice] = {}
    for outputs in places.values():
        if max(each.end for each in outputs) >= end:
            trials = _trials(outputs, placer)
            for pick in picks:
                if pick.key[0] not in choices and _is_among(pick, trials):
                    choices[pick.key[0]] = _choice(pick, outputs[0].candidate.text, _start(outputs))
                    break
    for pick in picks:
        if first := _first_searched(pick, captures, placer, end):
            start = _start(found) if found else first
            choices[pick.key[0]] = _choice(pick, pick.key[0].texts[0], start)
    # A search that was made on validation rows may be made again on all, for a model to be used.
    validated = {_code(each.key, captures) for each in picks if each.key[0] not in choices}
    return [each for each in choices.values() if _code(each.key, captures) not in validated]


def _code(key: Key, captures: Captures) -> Hashable:
    """The line that picks, or else the class of a library's search."""
    point = key[0]
    return point.texts if _labels(key, captures) else (point.scope[:1], point.texts)


def _labels(key: Key, captures: Captures) -> Sequence[Sheet]:
    return captures[key].sheets[2:]


def _choice(pick: Pick, what: str, start: int) -> Choice:
    """A wild future favours the settings that follow the data, and a flat one those that do not."""
    return Choice.of(pick, what, start, [Alteration(start, "storm"), Alteration(start, "hold")])


def _start(outputs: Sequence[TimedOutput]) -> int:
    return max(min(int(each.origins.min()) for each in outputs), 0)


def _first_searched(pick: Pick, captures: Captures, placer: Placer, end: int) -> int | None:
    """Where the folds of a library's search begin, if its labels reach the end."""
    point, call = pick.key
    for labels in _labels(pick.key, captures):
        for match in placer.roles.matches(Value("", SheetAddress(point, (call,), 2), labels))[:1]:
            if match.steps().max() >= end:
                return int(np.quantile(match.steps(), _FIRST_FOLD))
    return None


def _trials(outputs: Sequence[TimedOutput], placer: Placer) -> list[_Trial]:
    """The calls of their line that score the same rows as some of them, repeats included."""
    point, _, side, _ = outputs[0].candidate.forecast
    calls = {call: each for (at, call), each in placer.captures.items() if at == point}
    pairs = {
        call: [Value("", SheetAddress(point, (call,)), sheet).numbers for sheet in each.sheets]
        for call, each in calls.items()
    }
    shared = min(len(pair[0]) for pair in pairs.values())  # A longer window leaves fewer rows.
    rows = {call: pair[1 - side][-shared:].tobytes() for call, pair in pairs.items()}
    tested = {rows[call] for each in outputs for call in each.candidate.forecast.calls}
    trials = []
    for call in sorted(each for each in calls if rows[each] in tested):
        forecast, actual = pairs[call][side], pairs[call][1 - side]
        made = placer.roles.predictions.find(forecast)
        name = calls[call].variant, calls[call].model or (made and made.model)
        trials.append(_Trial(rows[call], name, _losses(forecast, actual)))
    return trials


def _losses(forecast: Floats, actual: Floats) -> Floats:
    """Whatever measure the program takes, it ranks forecasts much as one of these does."""
    known = np.isfinite(forecast + actual)
    forecast, actual = forecast[known], actual[known]
    with np.errstate(all="ignore"):
        errors, centred = np.abs(forecast - actual), forecast - forecast.sum() / len(forecast)
        against = -centred * actual / np.linalg.norm(centred)
        losses = np.array([errors, errors**2, errors / np.abs(actual), errors > 0, against])
        return np.asarray(losses.sum(axis=1) / len(errors))


def _is_among(pick: Pick, trials: Sequence[_Trial]) -> bool:
    everything = np.arange(pick.among)
    # A variant that fails may be given an infinite error.
    for places in (everything, everything[np.isfinite(pick.scores)]):
        for calls in _layouts(len(places), len(trials)):
            variants = {
                place: [trials[n] for n in row] for place, row in zip(places, calls, strict=False)
            }
            if _takes_the_best(pick, variants):
                return True
    return False


def _layouts(scores: int, calls: int) -> Iterator[Ints]:
    """The ways in which so many scores may come of so many calls, with a row for each score."""
    order = np.arange(calls)
    if scores > calls >= MOST_REPEATS:  # The later ones were not kept.
        yield order[:-1, None]
    elif calls >= scores >= FEWEST_VARIANTS:
        yield order[:scores, None]  # Each series may have a search of its own.
        if calls > scores and not calls % scores:  # Each is a mean over folds or seeds.
            yield order.reshape(scores, -1)
            yield order.reshape(-1, scores).T


def _takes_the_best(pick: Pick, variants: dict[int, list[_Trial]]) -> bool:
    """`variants` has the calls behind each of its scores."""
    best = variants.get(pick.place, variants[max(variants)])
    rows = [each.rows for each in best]
    rivals = {n: calls for n, calls in variants.items() if [e.rows for e in calls] == rows}
    names = {calls[0].name for calls in rivals.values()}
    if len(rivals) < max(FEWEST_VARIANTS, _SETTINGS_A_NAME * len(names)):
        return False
    scores = pd.Series(pick.scores[list(rivals)])
    losses = pd.DataFrame([np.mean([e.losses for e in calls], axis=0) for calls in rivals.values()])
    # The worst is also sought, as for the end of an axis.
    side = np.sign(scores.median() - pick.scores[pick.place]) or 1
    with np.errstate(all="ignore"):
        return bool((side * losses.rank().corrwith(scores.rank()) >= _FOLLOWS).any())
