"""Graphs for other runtimes, which dislike loops and some kinds of broadcasting."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PORTABLE = ContextVar("portable", default=False)


@contextmanager
def portable_graph() -> Iterator[None]:
    """What is traced within takes the form that most runtimes can run. It gives the same values."""
    token = _PORTABLE.set(True)
    try:
        yield
    finally:
        _PORTABLE.reset(token)


def is_portable() -> bool:
    return _PORTABLE.get()
