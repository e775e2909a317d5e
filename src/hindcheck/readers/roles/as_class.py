"""What speaks for a column being a forecast of another's class, by name or by probability."""

from math import inf

from hindcheck.readers import chances, classes
from hindcheck.readers.roles import names
from hindcheck.readers.roles.candidates import Candidates
from hindcheck.readers.roles.evidence import Pair
from hindcheck.readers.roles.priors import AS_FORECAST, CLAIMS, SIGN, STRONG, kinship
from hindcheck.tables import words as w


def weigh(columns: Candidates, actual: str, forecast: str) -> float:
    claim, codes = columns.claim(forecast, actual, of_class=True), columns.codes(actual)
    if claim not in AS_FORECAST:
        return -inf
    if forecast in columns.by_class(actual):
        return AS_FORECAST["forecast"] + STRONG  # No other columns sum to 1 over so many classes.
    kin, is_named = kinship(actual, forecast), claim in CLAIMS
    if not (is_named or _may_go_unnamed(columns, actual, forecast)):
        return -inf
    # A chance of rain is not that of a weekend.
    if names.has_own_subject(forecast) and not _is_paired(columns, actual, forecast):
        return -inf
    is_call = classes.names_classes(columns.evidence.table, forecast, codes)
    fits = (_is_call if is_call else _is_chance)(columns, actual, forecast, is_named=is_named)
    return AS_FORECAST[claim] + 2 * SIGN + kin if fits else -inf


def weigh_as_rise(columns: Candidates, actual: str, forecast: str) -> float:
    """A probability beside returns is that of a rise."""
    is_chance = names.is_probability(forecast) and columns.claim(forecast, of_class=True) in CLAIMS
    if not is_chance or columns.options.kind not in (None, "class"):
        return -inf
    ours, theirs = columns.evidence[forecast], columns.evidence[actual]
    is_return = (w.RETURN(actual) or columns.is_called_actual(actual)) and theirs.changes_sign
    if not (is_return and ours.is_share and not ours.is_whole):
        return -inf
    return STRONG + SIGN * (w.FORWARD(actual) or w.RETURN(actual))


def _is_paired(columns: Candidates, actual: str, forecast: str) -> bool:
    """Whether the user or the names say that this is the outcome of that forecast."""
    is_said = forecast in columns.stated or columns.is_called_actual(actual)
    return is_said or kinship(actual, forecast) > 0


def _may_go_unnamed(columns: Candidates, actual: str, name: str) -> bool:
    """Any flag has the classes 0 and 1, and any table for training has a `target`."""
    if names.are_siblings(actual, name) or not columns.is_surely_actual(actual):
        return False
    return kinship(actual, name) > STRONG or not (columns.has_class_forecast or columns.is_wide)


def _is_call(columns: Candidates, actual: str, forecast: str, *, is_named: bool) -> bool:
    table, codes = columns.evidence.table, columns.codes(actual)
    if not (classes.are_classes(table, actual, forecast, codes) or columns.by_class(actual)):
        return False
    calls = classes.coded(table, forecast, codes)
    return is_named or not Pair(columns.outcome(actual), calls).are_same


def _is_chance(columns: Candidates, actual: str, forecast: str, *, is_named: bool) -> bool:
    outcome, codes = columns.outcome(actual), columns.codes(actual)
    # Two names, such as those of two targets, are no event unless a header says so.
    is_event = columns.is_numeric(actual) or chances.have_order(list(codes))
    is_said = names.is_probability(forecast) or names.OUTCOME(actual) or w.ACTUAL(actual)
    if not (classes.is_event(codes) and (is_event or is_said)):
        return False
    if not chances.is_chance(columns.evidence.table, forecast, outcome if is_named else None):
        return False
    pair = Pair(outcome, columns.evidence[forecast].all)
    if columns.is_called_actual(actual):
        return is_named or pair.are_related
    # What one threshold on the probability gives is a call that was made from it.
    if pair.is_separated:
        return False
    if _is_paired(columns, actual, forecast):
        return not is_event or pair.correlation > 0 or columns.by_name(actual) > 0
    return is_event and columns.by_name(actual) >= 0 and pair.are_related and pair.correlation > 0
