"""Classes go by name, so that their numbers in a data set and in a model need not agree."""

import unicodedata
from collections.abc import Iterable, Sequence

_NEW_HEAD = "For a new head, `train` on the data, or load the model with `labels=data.labels`."
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def normalised(name: str) -> str:
    """Return the one form of names that look alike.

    >>> normalised(" cafe\u0301\u00a0 au lait") == "caf\u00e9 au lait"
    True
    """
    return " ".join(unicodedata.normalize("NFC", name.translate(_INVISIBLE)).split())


def key(name: str) -> str:
    """Return what two names share if they differ only in form or letter case."""
    return normalised(name).casefold()


def matches(labels: Sequence[str], names: Iterable[str]) -> dict[str, int]:
    """Return the index in `labels` of each name that is there.

    Letter case counts only where it tells two labels apart.
    """
    exact = {normalised(label): index for index, label in enumerate(labels)}
    loose = {key(label): index for label, index in exact.items()}
    found = {name: exact.get(normalised(name), loose.get(key(name))) for name in names}
    return {name: index for name, index in found.items() if index is not None}


def indices_in(labels: Sequence[str], names: Iterable[str], fix: str = _NEW_HEAD) -> dict[str, int]:
    """Return `matches`, or refuse names that `labels` lacks."""
    names = list(names)
    found = matches(labels, names)
    if unknown := sorted(set(names) - set(found)):
        raise ValueError(
            f"The data has the classes {unknown[:20]}, which are not among {list(labels[:20])}. "
            + fix
        )
    return found
