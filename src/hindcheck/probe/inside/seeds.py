"""Make a run repeat: seed every generator, including those created without a seed."""

from __future__ import annotations

import itertools
import random
import sys
from contextlib import ExitStack, contextmanager
from typing import Any, Callable, Iterator

import numpy as np

from .patching import replaced

SEED = 0

LIBRARIES: dict[str, Callable[[Any], object]] = {
    "torch": lambda torch: torch.manual_seed(SEED),
    "tensorflow": lambda tensorflow: tensorflow.random.set_seed(SEED),
    "keras": lambda keras: getattr(keras.utils, "set_random_seed", int)(SEED),
}


@contextmanager
def seeded() -> Iterator[None]:
    """Seed what is imported, and put Python's and NumPy's generators back afterwards."""
    fresh_seeds = itertools.count(SEED + 1)
    seed_python = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_python(self, next(fresh_seeds) if a is None else a, version)

    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        # Every NumPy generator that is given no seed draws one from `randbits`.
        undo.enter_context(
            replaced(np.random.bit_generator, "randbits", lambda bits: next(fresh_seeds))
        )
        undo.enter_context(replaced(random.Random, "seed", seed))
        undo.enter_context(replaced(random, "seed", seed.__get__(vars(random)["_inst"])))
        for name, seed_library in LIBRARIES.items():
            if name in sys.modules:
                seed_library(sys.modules[name])
        random.seed(SEED)
        np.random.seed(SEED)  # noqa: NPY002
        yield
