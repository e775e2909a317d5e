"""What people call forecasts, actuals and error measures."""

from __future__ import annotations

import re


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z])({pattern})(?![a-z])")


_FORECAST = re.compile(
    r"(?i)pred(?!ictor)|forecast|(?<![a-z])(fcst|fcast|fc|prob(a|s|as)?|y?_?hat)(?![a-z])"
)
_ACTUAL = _words(
    "y|ys|actuals?|true|truth|real|observed|obs|targets?|labels?|reali[sz]ed|expected|ytest|ytrue"
)
_ERROR = _words(
    "r?mse|mae|[sw]?mape|mase|rmsl?e|rmspe|r2|errors?|errs?|resid(uals?)?|loss|scores?|acc(uracy)?"
    "|hits?|correct|metrics?|evaluat(e|ion)|auc|f1|precision|recall"
)
_FITTED = _words("train(ing)?|tr|fit(ted)?|in_?sample|ytrain|xtrain")


def is_forecast(name: str) -> bool:
    return bool(_FORECAST.search(_spaced(name))) and not is_error(name)


def is_actual(name: str) -> bool:
    return bool(_ACTUAL.search(_spaced(name))) and not is_forecast(name)


def is_error(name: str) -> bool:
    return bool(_ERROR.search(_spaced(name)))


def is_fitted(name: str) -> bool:
    """Whether the name speaks of the training rows."""
    return bool(_FITTED.search(_spaced(name)))


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
