"""What to call each kind of leak, and how to repair it."""

import re
from typing import NamedTuple

from hindcheck.probe.blame.causes import Cause


class Advice(NamedTuple):
    summary: str
    fix: str
    cause: Cause = Cause.LATER_ROWS
    in_any_order: bool = False
    """Whether it would look ahead even if the rows were sorted the other way."""


_CHOICE = Advice(
    "a choice is made on the test period",
    "Make this choice on a validation period that ends before the test period.",
    Cause.CHOICE,
)
_SHUFFLED = Advice(
    "the split mixes later rows into the training set",
    "This split puts later rows in the training set. Split by time.",
    Cause.SHUFFLED,
)
_BY_CAUSE = {
    each.cause: each
    for each in (
        _CHOICE,
        _SHUFFLED,
        Advice(
            "the rows are newest first",
            "The rows are newest first, so the row before is the future. Sort them by date.",
            Cause.UNSORTED,
        ),
        Advice(
            "the training rows reach into the test period",
            "The training rows reach past the first origin. End them at that origin.",
            Cause.TRAINING_ROWS,
        ),
        Advice(
            "training labels cross the split",
            "The last training labels are not complete at the first origin. Leave a gap as long as "
            "the horizon between the training rows and the test rows.",
            Cause.LABELS_CROSS,
        ),
        Advice(
            "values of the target's own time are used",
            "This uses values from the time that is being forecast. Use those of the origin "
            "instead.",
            Cause.SAME_ROW,
        ),
        Advice(
            "a feature is made from the label",
            "This feature is made from labels that were not known yet. Shift it back by the "
            "horizon.",
            Cause.FROM_LABEL,
        ),
        Advice(
            "the label is among the features",
            "The label is among the features. Leave it out of them.",
            Cause.LABEL_AS_FEATURE,
        ),
        Advice(
            "forecasts change with later data",
            "Fit and compute every step on the past alone.",
            Cause.UNKNOWN,
        ),
    )
}
# The first that matches the functions which a statement calls, and the classes of its objects.
_BY_CALLS = {
    r"validation_data|eval_set|valid_sets|early_?stop": Advice(
        "training stops early on the test period",
        "Stop early on a validation period that ends before the test period.",
        Cause.CHOICE,
    ),
    r"search|study|optimize|select(?!\()|\bRFE": _CHOICE,
    r"KFold|ShuffleSplit|cross_val\w*\([^)]*cv=\d|test_split\((?![^)]*shuffle=F)": _SHUFFLED,
    r"scaler|scale\(|normali[sz]e|standardi[sz]e|minmax": Advice(
        "a scaler is fitted on later rows",
        "Fit the scaler on the training rows only.",
        in_any_order=True,
    ),
    r"cent(er|re)=[T_]|'same'|filtfilt|savgol|(gaussian|average)_?f|lowess|medfilt|spline": Advice(
        "a centred window or filter sees ahead",
        "Use a window or filter that only looks back.",
        in_any_order=True,
    ),
    r"bfill|backfill|interpolate|'(nearest|forward)": Advice(
        "gaps are filled from later values", "Fill gaps from the past only, with ffill."
    ),
    r"(shift|diff|pct_change|roll)\(([^()]*[=,])?-": Advice(
        "a feature is shifted from later rows", "Only a label may look forward, never a feature."
    ),
    r"resample|grouper|to_period|floor\('": Advice(
        "a period's figure is used before it ends",
        "Stamp each period at its end, and use it only from then on.",
    ),
    r"fft|wave(let|dec|rec)|\bm?stl\b|decompos|emd|hpfilter|denois|smooth|detrend|HMM": Advice(
        "the whole series is smoothed or decomposed",
        "Decompose or smooth only the data up to each origin, and again at the next.",
        in_any_order=True,
    ),
    r"read_sql|\b(sql|execute|fetch\w*)\(": Advice(
        "a query looks ahead", "End each window and join of this query at the row's own time."
    ),
    r"(?<!z)(?<!z_)score|_error|\b(r?mse|mae)|corr(with|coef)?\(": _CHOICE,
    r"nlargest|nsmallest|(arg|idx)m(in|ax)|\b(min|max|sorted)\([^)]*key=": _CHOICE,
    r"fit\w*\(|lstsq|\b(train|solve)\(": Advice(
        "a model or transform is fitted on later rows", "Fit on the rows up to the origin only."
    ),
    r"\b(nan|q)?(mean|std|min|max|median|\w+ntile|rank|cut|sum|zscore)\(|transform\('": Advice(
        "a statistic takes in later rows",
        "Take this statistic from the training rows only, or from an expanding window.",
        in_any_order=True,
    ),
}
_FORWARD = re.compile(r"center=True|\b(shift|diff|pct_change)\(-|bfill\(")
_TRAILING = re.compile(r"\b(rolling|expanding|ewm|cum\w+)\((?![^()]*center)[^()]*\)( \w+\(\))?")
_OUT_OF_ORDER = Advice(
    "a window takes in later rows",
    "This window takes in later rows, or another series' rows. Sort them by date and group them by "
    "series, and end each window at the origin.",
)
_OTHER = Advice(
    "a value is made from later rows", "Compute this from the rows up to each origin only."
)


def advice_for(cause: Cause, calls: str = "") -> Advice:
    """By the cause that was measured and, within the broadest, by what the statement calls."""
    # Among undated rows, a window that looks one step ahead is not told from the target's own row.
    if cause is not Cause.LATER_ROWS and not (cause is Cause.SAME_ROW and _FORWARD.search(calls)):
        return _BY_CAUSE[cause]
    others, trailing = _TRAILING.subn("", calls)
    fitting = (each for pattern, each in _BY_CALLS.items() if re.search(f"(?i){pattern}", others))
    return next(fitting, _OUT_OF_ORDER if trailing else _OTHER)
