"""Capture which settings the searches of scikit-learn and Optuna take for the best."""

from __future__ import annotations

import copy
import functools
from contextlib import suppress
from typing import Any, Callable

from .patching import when_imported, wrap
from .picks import Pick
from .trades import Trades


def patch(trades: Trades) -> None:
    def watch_sklearn(module: Any) -> None:
        for search in (module.GridSearchCV, module.RandomizedSearchCV):
            wrap(search, "fit", functools.partial(_fit, trades))

    def watch_optuna(module: Any) -> None:
        wrap(module.Study, "optimize", functools.partial(_optimize, trades))

    when_imported("sklearn.model_selection", watch_sklearn)
    when_imported("optuna", watch_optuna)


def _fit(trades: Trades, fit: Callable[..., Any], search: Any, /, *args: Any, **kw: Any) -> Any:
    """Its folds are scored out of sight, so its labels have to show which rows it searched."""
    result = fit(search, *args, **kw)
    with suppress(Exception):  # It has no labels, or no one measure.
        scores = search.cv_results_[f"mean_test_{search.refit if search.multimetric_ else 'score'}"]
        labels = copy.copy(kw["y"] if "y" in kw else args[1])
        trades.searched(search, Pick(int(search.best_index_), scores), labels)
    return result


def _optimize(trades: Trades, run: Callable[..., Any], study: Any, /, *args: Any, **kw: Any) -> Any:
    result = run(study, *args, **kw)
    with suppress(Exception):  # It has several objectives, or no trial was completed.
        pick = Pick(study.best_trial.number, [trial.value for trial in study.trials])
        trades.keep("pick", ("optimize",), len(pick.scores), lambda: pick.sheets)
    return result
