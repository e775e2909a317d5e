"""What the names of columns suggest of their roles, before any value is looked at."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Literal

from hindcheck.readers import bounds
from hindcheck.tables import words as w
from hindcheck.tables.words import qualifier

Role = Literal["actual", "forecast", "model", "baseline", "bound", "last", "other", "unknown"]


MOST_WORDS = 12
SHORTEST_RUN = 6
"""Fewer numbered columns may well be the variants of a model."""

OUTCOME = w.Vocabulary(r"outcomes? results? won win winner event occurred happened class direction")
ERROR = w.Vocabulary(r"e err\w* resid\w* [rs]?m?a[ps]?e r?mse se loss fehler abweichung bias")
LATER = w.Vocabulary("fwd forward future next tomorrow")
_CHANCE = w.Vocabulary(r"prob(?!it)\w*")
VERDICT = w.Vocabulary(r"correct hit err\w* match\w* loss confidence")
_SUFFIX = w.Vocabulary("outcomes? results? occurred happened values?")
_HORIZON = re.compile(
    r"\b(?:(?:h|t|t plus|step|horizon|lead|day|week|month) (\d+)"
    r"|(\d+) (?:[dhwmq]|days?|steps?|wks?|weeks?|mo|months?|quarters?))(?: ahead)?\b"
)
_REPEAT = re.compile(r"(.+) \(\d+\)")


@lru_cache(maxsize=20_000)
def role(name: str) -> Role:
    """What a column's name alone suggests."""
    predicted = w.FORECAST(name)
    is_model = w.MODEL(re.sub(r"(?<![a-z])var(?![a-z])", "", name))  # `var` is a variance.
    if bounds.is_bound(name):
        return "bound"
    if w.DERIVED(w.BASELINE.strip(name)):
        return "other"
    if w.BASELINE(name):
        return "baseline"
    if w.LAST(name) and not (predicted or is_model):
        return "last"
    if w.ACTUAL(name) and not (predicted and w.MODEL(name)):
        return "actual"
    if predicted:
        return "forecast"
    if is_model:
        return "model"
    if w.FEATURE(name) and w.holds(name, "target"):
        return "actual"
    if (
        w.FEATURE(name)
        or w.FITTED(name)
        or w.METRIC(name)
        or w.COUNTER.is_all_of(name.rstrip("0123456789 "))
    ):
        return "other"
    return "actual" if w.LIKELY_ACTUAL(name) and not w.SERIES(name) else "unknown"


def quantity_form(name: str) -> tuple[str, ...]:
    """Returns and scaled values are other quantities than the levels beside them."""
    kinds = {"return": w.RETURN, "scaled": w.SCALED, "derived": w.DERIVED}
    return tuple(kind for kind, vocabulary in kinds.items() if vocabulary(name))[:1]


def role_beside(name: str, actual: str | None) -> Role:
    """A word such as `vol`, `variance` or `high` rules out no column if the actuals have it too."""
    if role(name) not in ("other", "bound") or not actual:
        return role(name)
    rest = [word for word in w.words(name) if word not in w.words(actual)]
    return role(" ".join(rest)) if rest else "other"


def class_role(name: str) -> Role:
    """Beside an outcome, words such as `class`, `direction` and `prob` are those of a forecast."""
    if VERDICT(name) or w.METRIC(name) or bounds.is_bound(name):
        return "other"
    if w.BASELINE(name):
        return "baseline"
    if (w.ACTUAL(name) and not w.FORECAST(name)) or w.words(name)[-1:] == ("outcome",):
        return "actual"
    if w.FORECAST(name) or is_probability(name):
        return "forecast"
    if w.MODEL(name):
        return "model"
    return "unknown" if w.holds(name, "score") or OUTCOME(name) else role(name)


@lru_cache(maxsize=20_000)
def horizon_in(name: str) -> tuple[int, str] | None:
    """The horizon that a name states, and the rest of the name."""
    found = None if re.search(r"(?i)\bt ?-\d", name) else _HORIZON.search(" ".join(w.words(name)))
    return (int(found[1] or found[2]), w.without(name, found[0])) if found else None


def is_probability(name: str) -> bool:
    return (w.PROBABILITY(name) or _CHANCE(name)) and not w.METRIC(name)


@lru_cache(maxsize=20_000)
def subject(name: str) -> str:
    """What a column is of, as far as its name says: `demand` in `actual_demand`."""
    return _SUFFIX.strip(qualifier(name))


@lru_cache(maxsize=20_000)
def has_own_subject(name: str) -> bool:
    """Whether a forecast's name says more than that it is one, and by what model."""
    rest = w.BASELINE.strip(w.MODEL.strip(w.PROBABILITY.strip(w.CENTRE.strip(subject(name)))))
    return any(word.isalpha() for word in w.words(rest))


def are_namesakes(actual: str, forecast: str) -> bool:
    return w.holds(subject(forecast), subject(actual))


def are_siblings(one: str, other: str) -> bool:
    """Whether two names differ only in their numbers, as the rounds of a contest do."""
    return re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other)


def namesakes(actuals: Sequence[str], forecasts: Sequence[str]) -> dict[str, list[str]]:
    """For each of the actuals, the forecasts that are named after it. It suits wide tables too."""
    by_subject: dict[str, list[str]] = {}
    for name in actuals:
        by_subject.setdefault(subject(name), []).append(name)
    found: dict[str, list[str]] = {}
    for forecast in forecasts:
        parts = subject(forecast).split()[:MOST_WORDS]
        for start, end in combinations(range(len(parts) + 1), 2):
            for actual in by_subject.get(" ".join(parts[start:end]), ()):
                found.setdefault(actual, []).append(forecast)
    return found


def is_outcome_of(actual: str | None, name: str) -> bool:
    """As `made_playoffs_outcome` is of `made_playoffs`."""
    return bool(actual and OUTCOME(actual) and subject(actual) == " ".join(w.words(name)))


def has_other_form(name: str, actual: str) -> bool:
    form = quantity_form(name)
    return form not in ((), quantity_form(actual)) and not (form == ("derived",) and w.MODEL(name))


def numbered_features(names: Sequence[str]) -> set[str]:
    """Long runs such as `otb_1` to `otb_60`, under a name that is no model's or forecast's."""
    runs: dict[str, list[str]] = {}
    for name in names:
        if name[-1].isdigit() and role(name) == "unknown":
            runs.setdefault(name.rstrip("0123456789"), []).append(name)
    return {name for run in runs.values() if len(run) >= SHORTEST_RUN for name in run}


def second_table(names: Sequence[str]) -> set[str]:
    """Headers that come again, as those of a table of errors beside the forecasts do."""
    repeats = {name for name in names if (found := _REPEAT.fullmatch(name)) and found[1] in names}
    return repeats if len(repeats) > 1 else set()


def is_key(name: str) -> bool:
    """Whether a name such as `store_number` says nothing but which row this is."""
    return (
        w.IDENTIFIER(name)
        or name.startswith("unnamed")
        or (bool(w.words(name)) and not w.COUNTER.strip(w.SERIES.strip(name)))
    )


def is_quantity(name: str) -> bool:
    return w.QUANTITY(name) and role(name) == "unknown" and not quantity_form(name)
