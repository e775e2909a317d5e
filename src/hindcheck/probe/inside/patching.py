"""Replace parts of other modules, now or once they are imported."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Iterator


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
