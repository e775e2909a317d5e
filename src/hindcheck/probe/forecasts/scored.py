"""The pairs that a program scores, each as a forecast and its actuals."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hindcheck.probe.forecasts.candidates import Candidate, SheetAddress, Value
from hindcheck.probe.forecasts.columns import are_alike
from hindcheck.probe.forecasts.outputs import differs
from hindcheck.probe.forecasts.roles import Roles, Sides, lag_behind
from hindcheck.probe.inside.records import Capture, CapturePoint, Captures
from hindcheck.probe.result import location_of

_ROUNDING = 1e-6  # of their mean size
_SAME_SHAPE = 0.999  # From this correlation on, `Predictions` may take one series for the other.
BASELINE = "a baseline that repeats the past"
TWO_INPUTS = "one input compared with another"
_TWO_FORECASTS = "one forecast compared with another"


@dataclass(frozen=True)
class Pair:
    candidate: Candidate
    ruled_out: str = ""
    """Why it is no model's forecast, if it is not."""


def scored_pairs(captures: Captures, roles: Roles) -> Iterator[Pair]:
    places: dict[CapturePoint, dict[int, Capture]] = defaultdict(dict)
    for (point, call), capture in captures.items():
        if point.kind == "metric":
            places[point][call] = capture
    for point, calls in places.items():
        yield from _pairs_at(point, calls, roles)


def _pairs_at(point: CapturePoint, calls: dict[int, Capture], roles: Roles) -> Iterator[Pair]:
    """One place in the code always takes its actuals on the same side, so one call settles it."""
    last = max(calls)
    sides = _sides(point, last, calls[last])
    is_ordered = calls[last].scoring == "backtest"
    actual, forecast, are_sure = Sides(*sides) if is_ordered else roles.sides(*sides)
    is_found = bool(roles.matches(actual))
    are_inputs = not roles.is_predicted(forecast) and is_found and roles.is_input(forecast)
    # A formula is often in a function of the program's, which has one name for every model.
    is_shared = calls[last].scoring == "formula" and len(point.scope) > 1
    text = f"{forecast.text} at {location_of(*point.scope[1])}" if is_shared else forecast.text
    unplaced: dict[int, list[Candidate]] = defaultdict(list)
    for call, capture in calls.items():
        sides = _sides(point, call, capture)
        own, made = sides[actual.address.side], sides[forecast.address.side]
        is_backtest = capture.scoring == "backtest"
        is_predicted = is_backtest or roles.is_predicted(made)
        candidate = Candidate(
            text, made.address, is_sure=capture.scoring != "comparison" or is_predicted
        )
        candidate = replace(candidate.against(own), may_be_the_actual=not are_sure)
        if not differs(own.numbers, made.numbers, _ROUNDING).any():  # too good, and no baseline
            yield Pair(candidate)
        elif not is_predicted and lag_behind(made, own):
            yield Pair(candidate, BASELINE)
        elif are_inputs and not is_predicted and roles.is_input(made):
            yield Pair(
                candidate, BASELINE if roles.end_of(made) < roles.end_of(own) else TWO_INPUTS
            )
        elif is_predicted and not (is_found or is_backtest) and _are_rivals(own, made, roles):
            yield Pair(candidate, _TWO_FORECASTS)
        elif is_found or own.dates is not None or made.dates is not None or capture.lead:
            yield Pair(candidate)
        else:
            unplaced[own.rows].append(candidate)
    yield from map(Pair, map(_end_to_end, unplaced.values()))


def _are_rivals(one: Value, other: Value, roles: Roles) -> bool:
    """A forecast that is nearly perfect makes its actuals look like a model's too."""
    return roles.is_predicted(one) and not are_alike(one.numbers, other.numbers, least=_SAME_SHAPE)


def _sides(point: CapturePoint, call: int, capture: Capture) -> tuple[Value, Value]:
    one, other = (
        Value(capture.texts[side], SheetAddress(point, (call,), side), capture.sheets[side])
        for side in (0, 1)
    )
    return one, other


def _end_to_end(folds: list[Candidate]) -> Candidate:
    """Only altering the data can place these. As one output, they take two runs in all."""
    first, calls = folds[0], tuple(each.forecast.calls[0] for each in folds)
    assert first.actual
    return replace(
        first,
        forecast=first.forecast._replace(calls=calls),
        actual=first.actual._replace(calls=calls),
    )
