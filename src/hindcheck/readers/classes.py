"""Outcomes that are classes, and the forecasts that name one, as numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Floats
from hindcheck._util.errors import AuditError
from hindcheck.readers import chances
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.roles.names import OUTCOME
from hindcheck.tables import numbers
from hindcheck.tables import words as w
from hindcheck.tables.table import with_columns
from hindcheck.tables.words import Vocabulary, first_filled, listed

MOST_CLASSES, FIRST_ROWS = 20, 200
"""The first rows show at no cost that most columns have more values than classes do."""
EVENT_CLASSES = 2
SAME_LABELS = 0.8
"""A column forecasts the outcome if this share of its cells are among the outcome's classes."""
RARE_DRAWS = 0.05
"""An event that is scored as a half on fewer rows than this has draws, and no third class."""

_SPELLINGS = ({"0", "-1", "n", "no", "false", "down"}, {"1", "y", "yes", "true", "up"})
_CLASS = Vocabulary("class(es)? label direction dir sign category regime trend movement")


def with_classes(
    table: ForecastTable, outcome: str, forecasts: Sequence[str], actuals: ForecastTable | None
) -> tuple[ForecastTable, list[str]]:
    """The table with a number for each class, and the columns that are then its forecasts."""
    owner = table if outcome in table.frame or not actuals else actuals
    codes = codes_of(owner, outcome)
    labelled = [name for name in forecasts if names_classes(table, name, codes)]
    is_text = owner.contents[outcome] == "text" or outcome in owner.class_codes
    columns = {name: coded(table, name, codes) for name in labelled}
    shares = {name: chances.as_share(table, name) for name in forecasts if name not in labelled}
    # One call may be saved both as a word and as a number.
    as_words = [columns[name] for name in labelled if table.contents[name] == "text"]
    labelled = [
        name
        for name in labelled
        if table.contents[name] == "text"
        or not any(np.array_equal(columns[name], each, equal_nan=True) for each in as_words)
    ]
    if owner is table:
        columns[outcome] = coded(table, outcome, codes)
    elif owner.contents[outcome] == "text":
        owner.number_classes(outcome, coded(owner, outcome, codes), codes)
    if len(codes) > EVENT_CLASSES:
        models = chances.likeliest(table, shares, codes)
    else:
        calls = [columns[name] == max(codes.values()) for name in labelled]
        shares = {name: chances.from_confidence(values, calls) for name, values in shares.items()}
        models = chances.of_event(table, shares, list(codes), columns.get(outcome), is_text=is_text)
    if not (labelled or models):
        raise AuditError(
            f"{listed(shares)} must name the classes that they are for, and sum to 1: "
            f"{listed(codes)}."
        )
    if is_text:
        meanings = listed(f"{label} as {code:g}" for label, code in codes.items())
        table.notes.append(f"the classes are numbered: {meanings}.")
    table = table.with_frame(with_columns(table.frame, columns | shares | models))
    return table.with_options(actual=outcome).with_defaults(kind="class"), [*labelled, *models]


def with_rise(
    table: ForecastTable, returns: str, names: Sequence[str]
) -> tuple[ForecastTable, str]:
    """The table with the outcome that probabilities beside returns are of, and its name."""
    values, rise = table.numbers(returns), f"rise in {returns}"
    table.assumptions.append(f"{listed(names)} is the probability that {returns} is above zero")
    frame = with_columns(table.frame, {rise: np.where(np.isnan(values), np.nan, values > 0)})
    return table.with_frame(frame), rise


def outcome_in(actuals: ForecastTable) -> str | None:
    """The column of classes in a file of actuals, unless that is mainly about amounts."""
    if actuals.options.kind not in (None, "class"):
        return None
    if stated := actuals.options.actual:
        column = actuals.find(stated)
        return column if column and has_few_values(actuals, column) else None
    named = first_filled(
        actuals.columns, w.ACTUAL, w.LIKELY_ACTUAL.is_all_of, w.LIKELY_ACTUAL, OUTCOME
    )
    named = [name for name in named if not (w.DATE(name) or w.SERIES(name))]
    return next((name for name in named if has_few_values(actuals, name)), None)


def fits(table: ForecastTable, name: str, owner: ForecastTable, outcome: str) -> bool:
    """Whether a column could forecast an outcome that is in another table."""
    codes = codes_of(owner, outcome)
    if names_classes(table, name, codes):
        return are_classes(owner, outcome, name, codes)
    if is_event(codes):
        return chances.is_chance(table, name)
    return any(
        name in each for each in chances.distributions(table, table.having("number"), list(codes))
    )


def is_event(codes: dict[str, float]) -> bool:
    return len(codes) == EVENT_CLASSES and max(map(abs, codes.values())) <= EVENT_CLASSES


def are_classes(owner: ForecastTable, outcome: str, forecast: str, codes: dict[str, float]) -> bool:
    """A few whole numbers may as well be small counts."""
    is_text = owner.contents[outcome] == "text" or outcome in owner.class_codes
    is_said = owner.options.kind == "class" or _CLASS(outcome) or _CLASS(forecast)
    return is_text or is_said or is_event(codes)


def has_few_values(table: ForecastTable, name: str) -> bool:
    if table.contents[name] not in ("number", "text"):
        return False
    if table.frame[name].iloc[:FIRST_ROWS].nunique() > MOST_CLASSES:
        return False
    if not 1 < table.count_distinct(name) <= min(MOST_CLASSES, len(table.frame) - 1):
        return False
    # A draw is scored as a half.
    return table.contents[name] == "text" or not (np.nan_to_num(table.numbers(name)) % 0.5).any()


def codes_of(table: ForecastTable, name: str) -> dict[str, float]:
    """A number for each class, by its label in lower case. Words that have an order keep it."""
    if name in table.class_codes:
        return table.class_codes[name]
    labels = table.labels(name)
    known = {label.casefold() for label in labels.cat.categories if not _is_blank(label)}
    if table.contents[name] == "number":
        values = dict(zip(labels, table.numbers(name), strict=True))
        if known == {"0", "0.5", "1"} and (labels == "0.5").mean() < RARE_DRAWS:
            known.remove("0.5")
        return {label: float(values[label]) for label in sorted(known, key=values.__getitem__)}

    def place(label: str) -> tuple[int, str]:
        return next((n for n, words in enumerate(chances.ORDER) if words(label)), 1), label

    return {label: float(code) for code, label in enumerate(sorted(known, key=place))}


def _spelled(label: str, own: "pd.Index[str]", codes: dict[str, float]) -> str:
    """The outcome's own label for a class: a forecast may say Y or True where that says 1."""
    label = label.casefold()
    if label not in codes and len(codes) == EVENT_CLASSES:
        for place, spellings in enumerate(_SPELLINGS):
            # Beside a 0 of its own, a forecast's -1 is a third class.
            if label in spellings and (same := list(codes)[place]) in spellings and same not in own:
                return same
    return label


def _is_blank(label: str) -> bool:
    """`None` may be a class, as of no rain."""
    return numbers.is_missing(label) and label.casefold() != "none"


def names_classes(table: ForecastTable, name: str, codes: dict[str, float]) -> bool:
    """Whether its cells are those of the outcome."""
    if table.frame[name].iloc[:FIRST_ROWS].nunique() > MOST_CLASSES:
        return False
    counts = table.labels(name).value_counts()
    counts = counts[[not _is_blank(label) for label in counts.index]]
    known = [_spelled(label, counts.index, codes) in codes for label in counts.index]
    if table.contents[name] == "number" and any("." in each for each in counts.index):
        return False  # Probabilities may be 0 or 1 on most rows.
    return bool(counts[known].sum() > SAME_LABELS * counts.sum())


def coded(table: ForecastTable, name: str, codes: dict[str, float]) -> Floats:
    """A forecast of a class that never came about is wrong, and gets a number of its own."""
    labels = table.labels(name).cat
    is_number = table.contents[name] == "number"
    numbered: list[float] = []
    for label in labels.categories:
        if _is_blank(label) or (is_number and label == "0.5" and label not in codes):
            numbered.append(np.nan)
        else:
            numbered.append(
                codes.get(_spelled(label, labels.categories, codes), max(codes.values()) + 1)
            )
    return np.array(numbered)[labels.codes]
