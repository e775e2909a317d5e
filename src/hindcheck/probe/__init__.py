"""Find look-ahead by altering the future and running a pipeline again.

`engine.probe` is the whole method. It calls on the other parts in this order:

1. A `runner` runs the pipeline unaltered, as a control. `function` calls it in this process.
   For a `script`, a `notebook` or a command in `stages`, `script_runner` has an `interpreter` run
   the `program` in the user's Python, where `inside/` watches it. `isolation/` keeps either from
   changing anything, and `crashes` says what follows when a statement raises.
2. `data/` puts what it read on one timeline, and `forecasts/` finds its forecasts and the step at
   which each was made. `strategies/` does the same for the positions of a backtest.
3. `cuts` chooses where to cut that timeline, `attempts` runs it again with other data after each
   cut, and `comparison` tells whether a forecast that was made by then has changed.
4. If one has, `blame/` finds the guilty line. `verdicts` words the `result`.
"""

from typing import TYPE_CHECKING

from hindcheck._util.discovery import on_first_use

if TYPE_CHECKING:
    from hindcheck.probe.assertion import assert_no_lookahead as assert_no_lookahead
    from hindcheck.probe.engine import probe as probe
    from hindcheck.probe.function import Pipeline as Pipeline
    from hindcheck.probe.interpreter import keeping_imports as keeping_imports
    from hindcheck.probe.result import Leak as Leak
    from hindcheck.probe.result import ProbeResult as ProbeResult
    from hindcheck.probe.runner import Rerunnable as Rerunnable
    from hindcheck.probe.script import Script as Script

# Names load on first use: a verdict that is reused needs only `options` and `result`.
_HOMES = {
    "Leak": "result",
    "Pipeline": "function",
    "ProbeResult": "result",
    "Rerunnable": "runner",
    "Script": "script",
    "assert_no_lookahead": "assertion",
    "keeping_imports": "interpreter",
    "probe": "engine",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
