"""Results that are worked out once for an object."""

from collections.abc import Callable
from typing import Self, TypeVar, cast

T = TypeVar("T")


class Memo:
    """Lets rules keep what they work out from an object, for the next rule or model to use."""

    def once(self, compute: Callable[[Self], T]) -> T:
        results = vars(self).setdefault("_results", {})
        if compute not in results:
            results[compute] = compute(self)
        return cast(T, results[compute])
