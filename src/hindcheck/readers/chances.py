"""Columns of probabilities: which belong together, and which class each is for."""

from collections.abc import Sequence

import numpy as np

from hindcheck._util.arrays import Floats, Mask, kept
from hindcheck._util.errors import AuditError
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.options import PERCENT
from hindcheck.readers.roles.evidence import Pair
from hindcheck.readers.roles.names import is_probability
from hindcheck.tables import words as w
from hindcheck.tables.words import Vocabulary, listed

RARE_SLIPS = 0.1
"""Percentages are above 1 more often than this, even those of a rare event."""
ROUNDING = 0.03
"""How far from 1 the probabilities of all classes may sum."""
EVEN_ODDS = 0.5
NEAR_THE_RATE = 0.2
"""Percentages under another name have a mean within this of how often the event comes."""

ORDER = (
    Vocabulary(r"down\w* no false fall decrease lose sell short bear\w* neg(ative)? low"),
    Vocabulary("flat neutral hold same unchanged medium"),
    Vocabulary(r"up(ward|trend)? yes true rise increase win buy long bull\w* pos(itive)? high"),
)


def is_chance(table: ForecastTable, name: str, outcome: Floats | None = None) -> bool:
    """Whether it lies between 0 and 1, or its name or an event's rate shows it to be in percent."""
    if table.contents[name] != "number":
        return False
    [values] = kept(~np.isnan(values := table.numbers(name)), values)
    if not len(values):
        return False
    if is_probability(name):
        return bool(0 <= np.median(values) <= PERCENT)
    if values.min() >= 0 and values.max() <= 1:
        return bool((values % 1).any())
    if outcome is None or not (values.min() >= 0 and PERCENT / 10 < values.max() <= PERCENT):
        return False
    pair = Pair(outcome, table.numbers(name))
    is_near = abs(values.mean() / PERCENT - np.nanmean(outcome)) < NEAR_THE_RATE
    return bool(is_near and pair.correlation > 0 and pair.are_related)


def as_share(table: ForecastTable, name: str) -> Floats:
    values = table.numbers(name)
    in_percent = np.count_nonzero(values > 1) > RARE_SLIPS * np.count_nonzero(values > 0)
    shares = values / PERCENT if in_percent else values
    if (odd := (shares < 0) | (shares > 1)).any():
        row = int(odd.argmax())
        raise AuditError(
            f"{name} holds {values[row]:g} on data row {table.frame.index[row]}, which is no "
            "probability."
        )
    return shares


def from_confidence(shares: Floats, calls: Sequence[Mask]) -> Floats:
    """One that is never below a half, beside calls of both classes, is that of the class called."""
    if len(calls) != 1 or calls[0].all() or (shares < EVEN_ODDS).any():
        return shares
    if (shares[~calls[0]] <= shares[calls[0]].min(initial=1)).all():
        return shares  # The calls are made at a higher threshold.
    return np.where(calls[0], shares, 1 - shares)


def have_order(labels: Sequence[str]) -> bool:
    return any(words(label) for words in ORDER for label in labels) or {*labels} == {"n", "y"}


def of_event(
    table: ForecastTable,
    shares: dict[str, Floats],
    labels: list[str],
    outcome: Floats | None,
    *,
    is_text: bool,
) -> dict[str, Floats]:
    """Each model's probability of the higher of two classes."""
    has_order = not is_text or have_order(labels)

    def is_of_lower(name: str) -> bool:
        has_twin = any(
            _sum_to_one([shares[name], other])
            for other in shares.values()
            if other is not shares[name]
        )
        label = class_in(name, labels)
        # In `prob1` and `prob2` the digits are sides, and words such as home and away have no
        # order. There, only the class that comes with a probability can tell.
        is_said = label and all(class_in(other, labels) for other in shares)
        if outcome is not None and not is_said and (has_twin or not (has_order or label)):
            return Pair(outcome, shares[name]).correlation < 0
        return label == labels[0] != labels[-1]

    lower = list(filter(is_of_lower, shares))
    models = {name: values for name, values in shares.items() if name not in lower}
    for name in lower:
        if not any(_sum_to_one([shares[name], other]) for other in models.values()):
            models[f"1 - {name}"] = 1 - shares[name]
    if is_text and (unsaid := [name for name in shares if class_in(name, labels) is None]):
        label = labels[0 if unsaid[0] in lower else -1]
        table.assumptions.append(f"{unsaid[0]} is the probability of {label}")
    return models


def distributions(table: ForecastTable, names: Sequence[str], labels: list[str]) -> list[list[str]]:
    """The groups of columns that sum to 1 over these classes: alike in name, or side by side."""
    shares = [name for name in names if is_chance(table, name)]
    by_model: dict[str, list[str]] = {}
    for name in shares:
        word = next((word for word in reversed(w.words(name)) if class_in(word, labels)), None)
        if word and class_in(name, labels) is not None:
            by_model.setdefault(w.without(name, word), []).append(name)
    runs = [shares[start : start + len(labels)] for start in range(len(shares) - len(labels) + 1)]
    found: list[list[str]] = []
    for group in (*by_model.values(), *runs):
        is_free = not any(name in each for each in found for name in group)
        if is_free and len(group) > 1 and _sum_to_one([table.numbers(name) for name in group]):
            is_named = len({class_in(name, labels) for name in group}) == len(group)
            if len(group) >= len(labels) or (is_named and 2 * len(group) > len(labels) + 1):
                found.append(group)
    return found


def likeliest(
    table: ForecastTable, shares: dict[str, Floats], codes: dict[str, float]
) -> dict[str, Floats]:
    """The likeliest class of each model that has a column of probabilities for each."""
    models = {}
    for group in distributions(table, list(shares), list(codes)):
        values = np.column_stack([shares[name] for name in group])
        order = [codes[label] for name in group if (label := class_in(name, [*codes])) is not None]
        if len(set(order)) < len(group):
            raise AuditError(
                f"{listed(group)} must name the classes that they are for: {listed(codes)}."
            )
        common = [word for word in w.words(group[0]) if all(word in w.words(n) for n in group)]
        name = f"{w.as_written(group[0], ' '.join(common)) or 'probabilities'} by class"
        name = name if name not in models else f"{group[0]} and the others"
        best = np.array(order)[np.nan_to_num(values).argmax(axis=1)]
        models[name] = np.where(np.isnan(values.sum(axis=1)), np.nan, best)
        table.class_columns[name] = dict(zip(order, group, strict=True))
    return models


def class_in(name: str, labels: Sequence[str]) -> str | None:
    """The class that a column's name gives the probability of."""
    if name.endswith("-1") and "-1" in labels:
        return "-1"
    if held := [label for label in labels if w.holds(name, label) and label != "-1"]:
        return max(held, key=len)
    rest = w.words(w.PROBABILITY.strip(name))
    # H, D and A stand for home, draw and away, and `home` for `home win`.
    for matches in (
        [label for label in labels if label.isalpha() and label in (word[0] for word in rest)],
        [label for label in labels if " " in label and label.split()[0] in rest],
    ):
        if len(matches) == 1:
            return matches[0]
    if len(labels) > len(ORDER):
        return None
    ordered = {0: labels[0], len(ORDER) - 1: labels[-1]}
    ordered |= {1: labels[1]} if len(labels) == len(ORDER) else {}
    return next((label for place, label in ordered.items() if ORDER[place](name)), None)


def _sum_to_one(columns: Sequence[Floats]) -> bool:
    """Or to 100, on most of the rows that have them all."""
    total = np.sum(columns, axis=0)
    [total] = kept(~np.isnan(total), total)
    whole = PERCENT if len(total) and np.median(total) > PERCENT / 2 else 1
    return bool(len(total) and np.mean(np.abs(total / whole - 1) < ROUNDING) > 1 - RARE_SLIPS)
