"""What to ask where no reading of the columns weighs enough, or two weigh the same."""

import shlex
from collections.abc import Sequence

from hindcheck._util.errors import AuditError
from hindcheck.readers import bounds
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.roles.candidates import Candidates, Pairing
from hindcheck.readers.roles.names import is_key, is_probability, role
from hindcheck.readers.roles.priors import CLAIMS, SIGN
from hindcheck.tables import words as w
from hindcheck.tables.words import listed


def refuse_scores(table: ForecastTable) -> None:
    """A table of results has a row for each model or fold, and columns such as RMSE."""
    if printed := table.having(
        "text", lambda n: w.FORECAST(n) and "\n" in str(table.frame[n].iloc[0])
    ):
        raise AuditError(
            f"{listed(printed)} holds whole series as they print, which may be cut short: pass the "
            "DataFrame itself to hindcheck.check, or save a row for each forecast."
        )
    metrics = table.having("number", w.METRIC) or table.having(
        "text", lambda name: _names_metrics(table, name)
    )
    is_paired = any(
        w.ACTUAL(name) or w.FORECAST(name) for name in table.columns if name not in metrics
    )
    if metrics and not is_paired and "actual" not in map(role, table.having("number")):
        raise AuditError(
            f"it looks like a table of scores ({listed(metrics, 3)}), and an audit needs the "
            "forecasts themselves; if it has them, name them with --forecast."
        )


def _names_metrics(table: ForecastTable, name: str) -> bool:
    return w.holds(name, "metric") and w.METRIC(str(table.frame[name].iloc[0]))


def which_actual(choices: Sequence[str], likeliest: Pairing) -> str:
    if likeliest.forecasts[0] in choices:
        return _unclear(choices, likeliest)
    return (
        f"{listed(choices)} could each be the actuals: name one with --actual. The likeliest is "
        f"--actual {shlex.quote(choices[0])}."
    )


def why_none(columns: Candidates, table: ForecastTable, likeliest: Pairing | None) -> str:
    numeric = [name for name in columns.numeric if not name.startswith("unnamed")]
    claimed = [name for name in numeric if columns.claim(name) in CLAIMS]
    unnamed = [name for name in numeric if name not in claimed and role(name) == "unknown"]
    actuals = [name for name in numeric if name not in claimed and columns.as_actual(name) > -SIGN]
    actuals.sort(key=columns.as_actual, reverse=True)
    if not claimed and (empty := table.having("empty", lambda name: role(name) in CLAIMS)):
        return f"{listed(empty)} holds no values, so there is nothing to score."
    if claimed and (empty := table.having("empty", w.ACTUAL)):
        return f"{listed(empty)} holds no values: give the actuals with --actuals."
    if claimed and not actuals and all(map(is_key, unnamed)):
        return (
            f"it has forecasts ({listed(claimed)}) but no column of actuals was recognised: "
            "name one with --actual, or give a file of them with --actuals."
        )
    if actuals and (claimed or columns.is_called_actual(actuals[0])):
        tried, scale = (
            claimed or [n for n in unnamed if n != actuals[0] and not is_key(n)],
            columns.evidence[actuals[0]],
        )
        if tried and not any(scale.has_room_for(columns.evidence[name]) for name in tried):
            return (
                f"{actuals[0]} and {listed(tried)} are of quite different sizes, and nothing says "
                "that one forecasts the other: name the columns with --forecast and --actual, or "
                "give a file of actuals with --actuals."
            )
        if not (likeliest or claimed):
            return why_no_forecasts(table)
    if likeliest or claimed or any(map(is_probability, numeric)):
        return _unclear(numeric if len(numeric) > 1 else columns.free, likeliest)
    if len(actuals) > 1:
        return (
            f"nothing says that it holds forecasts. If some of {listed(numeric)} are, name "
            "the columns with --actual and --forecast."
        )
    return why_no_forecasts(table)


def _unclear(columns: Sequence[str], likeliest: Pairing | None) -> str:
    question = (
        f"it is not clear which of {listed(columns)} are actuals and which forecasts: "
        "name them with --actual and --forecast."
    )
    if not likeliest or likeliest.weight < SIGN:
        return question
    options = ["--actual", likeliest.actual or "", "--forecast", likeliest.forecasts[0]]
    return f"{question} The likeliest is {shlex.join(options)}."


def why_no_forecasts(table: ForecastTable) -> str:
    if empty := table.having("empty", w.FORECAST):
        return f"{listed(empty)} holds no values, so there is nothing to score."
    if text := table.having("text", w.FORECAST):
        return f"{listed(text)} holds text, and only numbers can be scored."
    if fitted := table.having("number", w.FITTED):
        return f"{listed(fitted)} holds fitted values; if they are forecasts, say --forecast."
    if ends := table.having("number", bounds.is_bound):
        return f"{listed(ends, 4)} are only bounds: save the point forecasts beside them."
    return f"no column of forecasts was recognised among {listed(table.columns)}: use --forecast."
