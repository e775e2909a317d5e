"""Keep a model that trains on shuffled rows to those that were known at a cut.

A replay holds the future still. A shuffled split would train on those flat rows, and the model
would learn from them to copy the last value, whatever its skill. So they are taken out of each fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hindcheck._util.arrays import Ints
from hindcheck.probe.blame.changes import Changes, Step, column_of
from hindcheck.probe.blame.plugs import Held, Plug
from hindcheck.probe.blame.values import Value
from hindcheck.probe.inside.records import ValuePath

_DRAWN = 0.05  # of the rows step back or skip a time; in a stretch of the data, hardly any do
_TOLD_APART = 0.5  # of the rows must have numbers of their own, to be found again by them


def past_rows_only(changes: Changes, label_lead: int) -> Plug:
    """For each fit on drawn rows. A row is known `label_lead` steps after its own."""
    return tuple(_Rows(changes).held(label_lead))


@dataclass
class _Rows:
    changes: Changes
    _steps: dict[Value, Ints | None] = field(default_factory=dict)

    def held(self, label_lead: int) -> Iterator[Held]:
        for step in filter(self._trains, self.changes.steps):
            rows, steps = self._training_rows(step)
            if steps is not None and self._is_drawn(steps):
                ways = (path[:-1] if column_of(path) else path for path in rows)
                for way in dict.fromkeys(ways):
                    yield Held(step.event.key, way, None, steps + label_lead, is_lent=True)

    def _trains(self, step: Step) -> bool:
        """Whether it hands rows to a model or a loader, and makes no row of them itself."""
        if not (step.fits or step.objects_written - step.objects_read) or self.changes.within(step):
            return False
        longest = max((len(each.old) for each in step.read.values() if each.has_rows), default=0)
        models = {path[0] for path, each in step.event.written.items() if each.kind == "object"}
        made = (each for path, each in step.made.items() if path[0] not in models)
        return bool(longest) and all(len(each.old) != longest for each in made)

    def _training_rows(self, step: Step) -> tuple[list[ValuePath], Ints | None]:
        """What it reads that has a row for each, and the steps of those rows."""
        tables = {path: value for path, value in step.read.items() if value.has_rows}
        longest = max(len(each.old) for each in tables.values())
        found = (self.steps_of(each) for each in tables.values() if len(each.old) == longest)
        steps = next((each for each in found if each is not None), None)
        numbers = [each for each in step.pickers if each.old.dtype.kind in "iu"]
        numbers = [each for each in numbers if each.picks < longest > each.old.max()]
        if steps is not None and numbers:  # as in `fit(X[train], y[train])`
            picked = max(numbers, key=lambda each: each.picks)
            return [path for path, each in tables.items() if each is picked], steps[picked.old]
        return [path for path, each in tables.items() if len(each.old) == longest], steps

    def _is_drawn(self, steps: Ints) -> bool:
        """Rows in order may be those of a series' model, or of a library that splits them."""
        gaps = np.diff(np.unique(steps))
        skips = np.count_nonzero(gaps > gaps.min(initial=len(steps)))
        series = self.changes.clock.history.width
        return bool(np.count_nonzero(np.diff(steps) < 0) + skips > series + _DRAWN * len(steps))

    def steps_of(self, value: Value) -> Ints | None:
        """By its dates, or else by those of what it was made from."""
        if value not in self._steps:
            self._steps[value] = value.steps
            maker = self.changes.makers.get(value) if value.dates is None else None
            if maker and (steps := self._inherited(maker, len(value.old))) is not None:
                self._steps[value] = steps
        return self._steps[value]

    def _inherited(self, maker: Step, rows: int) -> Ints | None:
        given = [each for each in maker.read.values() if each.has_rows]
        made = [each for each in maker.made.values() if each.has_rows and len(each.old) == rows]
        for length in sorted({len(each.old) for each in given if len(each.old) >= rows})[::-1]:
            alike = [each for each in given if len(each.old) == length]
            steps = next((s for s in map(self.steps_of, alike) if s is not None), None)
            if steps is not None and (places := _places(made, alike)) is not None:
                return steps[places]
            if steps is not None and length == rows:
                return steps
        return None


def _places(parts: list[Value], wholes: list[Value]) -> Ints | None:
    """Where the rows of some values stand among those that they were picked from, if they were."""
    own = [_fingerprints(each) for each in parts]
    pairs = [
        (part, whole)
        for whole in map(_fingerprints, wholes)
        for part in own
        if np.isin(part, whole).all()
    ]
    if not pairs:
        return None
    wanted, among = (_joined(np.column_stack(side)) for side in zip(*pairs, strict=True))
    places = pd.Series(np.arange(len(among)), among).groupby(level=0).max()
    found = places.reindex(wanted)
    is_sure = len(places) > _TOLD_APART * len(among) and found.notna().all()
    return found.to_numpy(np.int64) if is_sure else None


def _fingerprints(value: Value) -> Ints:
    return _joined(value.old.reshape(len(value.old), -1))


def _joined(cells: np.ndarray) -> Ints:
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy().view(np.int64)
