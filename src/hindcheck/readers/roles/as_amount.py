"""What speaks for a column being a forecast of another's size."""

from math import inf

from hindcheck.readers import classes
from hindcheck.readers.roles import names
from hindcheck.readers.roles.candidates import MOST_COMPARED, Candidates
from hindcheck.readers.roles.evidence import TRACKS
from hindcheck.readers.roles.priors import AS_FORECAST, DECISIVE, HINT, SIGN, STRONG, kinship
from hindcheck.tables import words as w

ERRORS_AGREE = 0.5
"""The errors of two models of one thing correlate by more than this."""
AS_FAR = 2
"""An unnamed model that does not track the actuals is at most this much worse than the others."""
FLAG_VALUES = 5

_SPREAD = w.Vocabulary(r"sigma std\w* sd variance vol")


def weigh(columns: Candidates, actual: str, forecast: str) -> float:
    claim = columns.claim(forecast, actual)
    if claim == "other" and not columns.stated and _is_mixed(columns, actual, forecast):
        claim = "unknown"
    if claim == "unknown":
        return _unnamed(columns, actual, forecast)
    if claim not in AS_FORECAST:
        return -inf
    fit = _fit(columns, actual, forecast)
    if claim == "model" and fit < 0 and columns.has_plain_forecast:
        return -inf  # A word such as `linear` or `theta` has other meanings.
    is_scored = _has_saved_errors(columns, actual, forecast)
    if not (is_scored or columns.is_called_actual(actual) or _is_of(columns, actual, forecast)):
        return -inf
    return AS_FORECAST[claim] + kinship(actual, forecast) + fit + STRONG * is_scored


def _is_of(columns: Candidates, actual: str, forecast: str) -> bool:
    """Whether a named forecast is about a column that nothing calls the actuals.

    A table of data may well have an `EstimatedSalary`, or a risk-free rate called `RF`.
    """
    if forecast in columns.stated:
        return True
    pair = columns.evidence.pair(actual, forecast)
    fits = pair.correlation > TRACKS or set(columns.numeric) <= {actual, *columns.models}
    if w.FORECAST(forecast):
        others = (name for name in columns.numeric if name != actual)
        is_likeliest = columns.by_name(actual) > max(map(columns.by_name, others))
        is_plain = is_likeliest and not names.has_own_subject(forecast)
        return fits or is_plain or kinship(actual, forecast) > 0
    # Beside a model's name, an unknown one may well be another model's, as `med_Spline` is.
    is_sibling = len(w.words(actual)) > 1 and w.words(actual)[:1] == w.words(forecast)[:1]
    is_sibling = is_sibling and not names.are_namesakes(actual, forecast)
    is_measured = columns.evidence[actual].is_rounded or pair.follows
    is_shown = columns.by_name(actual) > 0 or (fits and is_measured)
    return is_shown and not (columns.is_wide or is_sibling)


def _is_mixed(columns: Candidates, actual: str, name: str) -> bool:
    """Whether a model's name has a word such as `lag` or `sigma` too, so that its values decide."""
    if not w.MODEL(name) or names.ERROR(name) or w.FITTED(name):
        return False
    # A model's sigma is its forecast where that is what the actuals are.
    return not columns.models if _SPREAD(name) else columns.evidence.pair(actual, name).is_close


def _unnamed(columns: Candidates, actual: str, name: str) -> float:
    """A column with no telling name may be a feature, so it has to show that it is a model."""
    if names.are_siblings(actual, name) or classes.is_event(columns.codes(actual)):
        return -inf
    if _has_saved_errors(columns, actual, name):
        return STRONG
    if (fit := _fit(columns, actual, name)) < 0 or _is_feature(columns, actual, name):
        return -inf
    if w.ACTUAL(actual) and w.ACTUAL.strip(actual) == " ".join(w.words(name)):
        return STRONG  # as `value` is beside `actual_value`
    if columns.models:
        return fit if _is_like_the_models(columns, actual, name) else -inf
    pair = columns.evidence.pair(actual, name)
    if columns.is_surely_actual(actual):
        # Any feature may lie where a few small counts do, and a wide table has some of every size.
        is_rich = len(columns.evidence[actual].distinct) > FLAG_VALUES
        return fit if pair.tracks or (is_rich and not columns.is_wide) else -inf
    return fit if pair.is_close and not columns.is_wide else -inf


def _has_saved_errors(columns: Candidates, actual: str, forecast: str) -> bool:
    """Whoever saved the errors of a column took it for a forecast."""
    if not columns.named_errors or columns.codes(actual):
        return False
    return columns.evidence.has_errors(actual, forecast, columns.named_errors)


def _fit(columns: Candidates, actual: str, forecast: str) -> float:
    """Whether the forecast lies where the actuals do, and moves with them."""
    theirs, ours = columns.evidence[actual], columns.evidence[forecast]
    if not (len(ours.known) and len(theirs.known)):
        return 0
    if ours.is_side and theirs.changes_sign and not theirs.is_whole:
        return HINT  # a position
    tracks = columns.evidence.pair(actual, forecast).tracks
    other_form = names.has_other_form(forecast, actual)
    if theirs.has_room_for(ours):
        return SIGN + SIGN * tracks - HINT * other_form
    # Far off, it is in the wrong unit, or else is a forecast of something that is not here.
    is_only_pair = columns.is_called_actual(actual) and len(columns.models) == 1
    is_foreign = names.has_own_subject(forecast) and not (kinship(actual, forecast) or is_only_pair)
    if forecast in columns.stated or not (other_form or is_foreign):
        return SIGN * tracks - STRONG
    return -STRONG if tracks and not other_form and len(columns.models) == 1 else -DECISIVE


def _is_feature(columns: Candidates, actual: str, name: str) -> bool:
    """Whether it is a flag or a code, or a copy, a bound or an average of the actuals."""
    ours, theirs = columns.evidence[name], columns.evidence[actual]
    is_flag = ours.is_whole and len(ours.distinct) <= FLAG_VALUES < len(theirs.distinct)
    if is_flag or ours.counts_rows or columns.is_code(name):
        return True
    pair = columns.evidence.pair(actual, name)
    # A day's high has the same few decimals as its close, where a biased model has many.
    is_bound = pair.side and ours.is_rounded
    if is_bound or pair.are_same or pair.is_average(0):
        return True
    # Alone beside the actuals, yesterday's value or a trailing mean is the forecast.
    is_alone = columns.is_surely_actual(actual) and not columns.models
    return not is_alone and (pair.is_lagged_copy or pair.is_average(1))


def _is_like_the_models(columns: Candidates, actual: str, name: str) -> bool:
    """Whoever named the other models would most likely have named this one."""
    evidence, models = columns.evidence, columns.models[:MOST_COMPARED]
    if name in columns.numbered or names.is_quantity(name) or names.has_other_form(name, actual):
        return False
    if _is_their_bound(columns, name, models):
        return False
    pair = evidence.pair(actual, name)
    errs_alike = any(evidence.errors_agree(actual, name, each) > ERRORS_AGREE for each in models)
    if columns.has_plain_forecast and not w.MODEL(name):
        return errs_alike and pair.tracks and pair.follows
    furthest = max(evidence.pair(actual, each).distance for each in models)
    return pair.tracks or (errs_alike and pair.distance <= AS_FAR * furthest)


def _is_their_bound(columns: Candidates, name: str, models: list[str]) -> bool:
    """Whether it stays on one side of all the models, and another unnamed column on the other."""

    def side(column: str) -> int:
        return int(sum(columns.evidence.pair(each, column).side for each in models) / len(models))

    fits = columns.evidence[name].has_room_for
    others = (
        n for n in columns.numeric if columns.claim(n) == "unknown" and fits(columns.evidence[n])
    )
    return bool(side(name)) and -side(name) in map(side, others)
