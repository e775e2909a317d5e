"""What forecasting libraries say of their forecasts: what they score, and how far ahead each is.

An observer stands in for one of the user's calls. It makes the call, and notes what comes back.
"""

from __future__ import annotations

import functools
import inspect
import re
import sys
from contextlib import suppress
from typing import Any, Callable, Iterator

import numpy as np

from .captures import Recorder
from .patching import replaced
from .records import Lead
from .sheets import is_pandas, to_times

PREDICTS = re.compile(r"(get_)?(predict|forecast)\w*|decision_function")
"""Methods that give a model's forecasts."""
SCORES = re.compile(
    r"score|evaluate|backtest|residuals|historical_forecasts|cross_validation|backtesting_\w+"
    r"|cross_val_score|cross_validate|performance_metrics"
)
"""Functions and methods that score a model, or backtest it."""

# Each of these is given a number of steps, and gives one path from the end of its data.
_GIVES_A_PATH = re.compile(
    r"(statsmodels\.tsa|statsforecast|mlforecast|neuralforecast|tbats).*\.(get_)?forecast$"
    r"|(darts|skforecast|pmdarima|statsforecast|mlforecast|neuralforecast)\."
    r".*\.predict(_interval|_quantiles)?$"
)
_NIXTLA = r"(statsforecast|mlforecast|neuralforecast|nixtla)\b"
_KEYS = ("unique_id", "ds", "cutoff", "y", "index")

Observer = Callable[..., Any]


@functools.lru_cache(maxsize=None)
def observer_of(path: str) -> Observer | None:
    """For a library's function, by `scorers.path_of`. It is called as the function would be."""
    observers: dict[str, Observer] = {
        rf"({_NIXTLA}.*|prophet\.diagnostics)\.cross_validation": _cross_validation,
        r"utilsforecast\.(losses\.\w+|evaluation\.evaluate)": _scored_table,
        r"skforecast\..*\.backtesting_\w+": _skforecast_backtest,
        r"sktime\..*model_evaluation.*\.evaluate": _sktime_backtest,
        r"darts\.models.*\.(backtest|residuals|historical_forecasts)": _darts_backtest,
        r"sklearn\.model_selection.*\.(cross_val_score|cross_validate)": _sklearn_folds,
        r".*\.(score|evaluate)": _model_score,
        rf".*\.({PREDICTS.pattern})": functools.partial(_prediction, path),
    }
    return next((each for where, each in observers.items() if re.fullmatch(where, path)), None)


def _prediction(
    path: str, recorder: Recorder, texts: Any, predict: Any, /, *args: Any, **kw: Any
) -> Any:
    result = predict(*args, **kw)
    with suppress(Exception):  # The program must go on, whatever a library returns.
        if recorder.wants("predicted", texts[:1]):
            for each in _series_in(result):
                values = getattr(each, "predicted_mean", each)
                model = _class_of(getattr(predict, "__self__", None))
                recorder.predicted(texts[0], values, _lead(path, predict, values), model)
    return result


def _class_of(model: Any) -> str:
    """Of what does the forecasting, within any search or pipeline of scikit-learn's."""
    attributes = getattr(model, "__dict__", {})
    if "best_estimator_" in attributes:
        return _class_of(model.best_estimator_)
    if isinstance(attributes.get("steps"), list):
        return _class_of(model.steps[-1][-1])
    return "" if model is None else type(model).__name__


def _series_in(result: Any) -> list[Any]:
    if isinstance(result, tuple):  # An interval follows the forecasts.
        return [result[0]]
    return result if isinstance(result, list) and hasattr(result[0], "time_index") else [result]


def _lead(path: str, predict: Any, values: Any) -> Lead | None:
    if path.startswith("sktime."):
        model = predict.__self__
        steps = np.asarray(model.fh.to_relative(model.cutoff).to_numpy(), dtype=int)
        return Lead(np.resize(steps.clip(1), len(values)))
    if not _GIVES_A_PATH.match(path):
        return None
    if is_pandas(values, "DataFrame"):
        for key in {"unique_id", "level"} & {*values.columns, values.index.name}:
            return Lead(values.groupby(key, observed=True).cumcount().to_numpy() + 1)
    return Lead(np.arange(len(values)) + 1)


def _model_score(recorder: Recorder, texts: Any, score: Any, /, *args: Any, **kw: Any) -> Any:
    model, values = getattr(score, "__self__", None), [*args, *kw.values()]
    if hasattr(model, "predict") and len(texts) > 2 and len(values) > 1:
        _note_model(recorder, (texts[2], f"predict({texts[1]})"), model, *values[:2])
    return score(*args, **kw)


def _note_model(recorder: Recorder, texts: Any, model: Any, x: Any, y: Any) -> None:
    with suppress(Exception):  # not a model of the usual kind
        if recorder.wants("metric", texts) and len(y):
            recorder.scored(texts, y, model.predict(x), "backtest", model=_class_of(model))


def _sklearn_folds(recorder: Recorder, texts: Any, validate: Any, /, *args: Any, **kw: Any) -> Any:
    given = inspect.signature(validate).bind(*args, **kw).arguments
    scoring, metrics = given.get("scoring"), sys.modules["sklearn.metrics"]
    several = isinstance(scoring, (list, tuple, set, dict))
    scorers = scoring if isinstance(scoring, dict) else {n: n for n in scoring or () if several}
    first = next(iter(scorers), None)
    scorer = metrics.check_scoring(given["estimator"], scoring=scorers.get(first, scoring))
    spelt = (texts[3] if len(texts) > 3 else "y", "a fold")

    def watched(fitted: Any, x: Any, y: Any) -> Any:
        _note_model(recorder, spelt, fitted, x, y)
        return scorer(fitted, x, y)

    return validate(*args, **{**kw, "scoring": {**scorers, first: watched} if several else watched})


def _cross_validation(recorder: Recorder, texts: Any, run: Any, /, *args: Any, **kw: Any) -> Any:
    result = run(*args, **kw)
    _note_table(recorder, texts[0], result, kw)
    return result


def _scored_table(recorder: Recorder, texts: Any, score: Any, /, *args: Any, **kw: Any) -> Any:
    if len(texts) > 1:
        _note_table(recorder, texts[1], args[0] if args else kw.get("df"), kw)
    return score(*args, **kw)


def _note_table(recorder: Recorder, text: str, table: Any, options: dict[str, Any]) -> None:
    """A table of Nixtla's or Prophet's, with a column for each model."""
    with suppress(Exception):
        table = table if is_pandas(table) else table.to_pandas()
        usual = {"id_col": "unique_id", "time_col": "ds", "target_col": "y"}
        table = table.rename(columns={options[k]: usual[k] for k in usual.keys() & options.keys()})
        table = table.reset_index() if table.index.name == "unique_id" else table
        models = table[options.get("models") or [c for c in table if c not in _KEYS]]
        lead = None
        if "cutoff" in table:
            paths = table.groupby([c for c in ("unique_id", "cutoff") if c in table], observed=True)
            lead = Lead(paths["ds"].rank().to_numpy().astype(int), _dates(table["cutoff"]))
        actual, models = (each.set_axis(table["ds"]) for each in (table["y"], models))
        recorder.scored(("y", text), actual, models.select_dtypes("number"), "backtest", lead)


def _skforecast_backtest(recorder: Recorder, texts: Any, run: Any, /, *args: Any, **kw: Any) -> Any:
    result = run(*args, **kw)
    with suppress(Exception):
        given: Any
        given, table = inspect.signature(run).bind(*args, **kw).arguments, result[1]
        folds, data = given.get("cv"), given.get("y", given.get("series"))
        steps, gap = (getattr(folds, each, given.get(each, 0)) for each in ("steps", "gap"))
        parts = table.groupby("level") if "level" in table else [(None, table)]
        for level, part in parts:
            for column in ["pred"] if "pred" in part else [c for c in part if c in data]:
                actual = data if is_pandas(data, "Series") else data[level or column]
                rows = np.arange(len(part))
                within = part.groupby("fold").cumcount() if "fold" in part else rows % steps
                lead = Lead(np.asarray(within) + 1 + gap)
                recorder.scored(
                    ("y", texts[0]), actual.reindex(part.index), part[column], "backtest", lead
                )
    return result


def _sktime_backtest(recorder: Recorder, texts: Any, run: Any, /, *args: Any, **kw: Any) -> Any:
    call = inspect.signature(run).bind(*args, **kw)
    was_asked, call.arguments["return_data"] = call.arguments.get("return_data"), True
    result = run(*call.args, **call.kwargs)
    data = [column for column in result.columns if column.startswith("y_")]
    with suppress(Exception):
        times = call.arguments["y"].index.get_level_values(-1).unique().sort_values()
        forecasts = next(column for column in data if column.startswith("y_pred"))
        for _, fold in result.iterrows():
            places = times.get_indexer(fold["y_test"].index.get_level_values(-1))
            lead = Lead((places - times.get_loc(fold["cutoff"])).clip(1))
            recorder.scored(("y", texts[0]), fold["y_test"], fold[forecasts], "backtest", lead)
    return result if was_asked else result.drop(columns=data)


def _darts_backtest(recorder: Recorder, texts: Any, run: Any, /, *args: Any, **kw: Any) -> Any:
    name = "historical_forecasts"
    owner = next(each for each in type(run.__self__).__mro__ if name in vars(each))
    original = vars(owner)[name]

    def watched(*args: Any, **kw: Any) -> Any:
        result = original(*args, **kw)
        with suppress(Exception):
            given = inspect.signature(original).bind(*args, **kw).arguments
            for actual, forecast, ahead in _darts_forecasts(given, result):
                lead = Lead(ahead, _dates(forecast.time_index - ahead * forecast.freq))
                actual = actual.slice_intersect(forecast)
                lead = Lead(*(None if each is None else each[: len(actual)] for each in lead))
                recorder.scored(
                    ("series", texts[0]), actual, forecast[: len(actual)], "backtest", lead
                )
        return result

    with replaced(owner, name, watched):
        return getattr(run.__self__, run.__name__)(*args, **kw)


def _darts_forecasts(given: dict[str, Any], result: Any) -> Iterator[tuple[Any, Any, Any]]:
    series = given["series"]
    pairs = [(series, result)] if hasattr(series, "time_index") else zip(series, result)
    for actual, forecasts in pairs:
        if hasattr(forecasts, "time_index"):  # the last point of each path
            yield actual, forecasts, np.full(len(forecasts), given.get("forecast_horizon", 1))
        else:
            yield from ((actual, path, np.arange(len(path)) + 1) for path in forecasts)


def _dates(values: Any) -> Any:
    """None for row numbers."""
    return None if getattr(values.dtype, "kind", "") in "iu" else to_times(values)
