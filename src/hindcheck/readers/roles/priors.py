"""The scale on which roles are weighed, and where a column starts on it by its name.

Weights add up, and 0 is neutral. A column that calls itself a forecast stays one whatever it holds,
as a leak or a wrong unit is for the rules to find: its values decide only what it is a forecast of.
Any other column has to earn its place by its values, and only beside one that is named: where
neither the actuals nor a forecast are, the table is taken for data.
"""

from functools import lru_cache
from math import inf

from hindcheck.readers.roles import names
from hindcheck.readers.roles.names import Role, role
from hindcheck.tables import words as w

HINT, SIGN, STRONG, DECISIVE = 0.5, 1.0, 3.0, 6.0
"""What breaks a tie; what most such columns show; what few others do; and what settles it."""
ENOUGH = STRONG
"""A reading must weigh this much."""

AS_FORECAST: dict[Role, float] = {"forecast": 5, "baseline": 4, "model": 3.5, "unknown": -HINT}
"""A column of any other role is no forecast."""
CLAIMS = ("forecast", "baseline", "model")

_ESTIMATE = w.Vocabulary("(advance|first|final|official|latest)_estimate")


@lru_cache(maxsize=20_000)
def actual_by_name(name: str, *, is_class: bool = False) -> float:
    """Where a column starts as the actuals. From `STRONG` up, it is called that."""
    if _ESTIMATE(name) and not w.FORECAST(_ESTIMATE.strip(name)):
        return -STRONG  # A statistical office calls what it publishes an estimate.
    if (w.FORECAST(name) and role(name) != "actual") or role(name) in ("baseline", "bound"):
        return -inf
    if w.ACTUAL(name) and (is_class or role(name) == "actual"):
        return DECISIVE - 2 * SIGN * w.FITTED(name)
    if w.LIKELY_ACTUAL.is_all_of(name) or role(name) == "actual":
        return STRONG + SIGN * w.LIKELY_ACTUAL.is_all_of(name)
    if is_class and (names.OUTCOME(name) or w.LIKELY_ACTUAL(name)) and not w.MODEL_KEY(name):
        return STRONG
    if role(name) == "model" or names.is_key(name) or w.METRIC(name) or w.MODEL_KEY(name):
        return -DECISIVE - SIGN
    if (names.is_probability(name) and not names.OUTCOME(name)) or names.VERDICT.is_all_of(name):
        return -DECISIVE - SIGN
    if w.DATE_PART(name) or w.CALENDAR(name):
        return -DECISIVE
    if role(name) != "unknown" and not w.ACTUAL(name):
        return -STRONG if w.DERIVED(name) else -2 * SIGN
    # Beside today's value, tomorrow's is the one that was forecast.
    return SIGN * (names.is_quantity(name) + w.CLOSE(name) + 2 * names.LATER(name))


def kinship(actual: str, forecast: str) -> float:
    """What two names say of being about the same thing."""
    theirs, ours = names.subject(actual), names.subject(forecast)
    if names.are_namesakes(actual, forecast):
        return STRONG + SIGN * (theirs == ours)
    # `rainy` and `churned` are forms of `rain` and `churn`.
    forms = {word + ending for word in w.words(ours) for ending in ("", "y", "s", "d", "ed")}
    shared = set(w.words(theirs)) & forms
    return 2 * SIGN * len(shared) / max(len(w.words(theirs)), 1)
