"""Which of a user's examples are for training, for validation and for scoring."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from keras_spatial.training.progress import console

_MOST_HELD_OUT = 2000
_Item = TypeVar("_Item")


def split_for_training(
    data: Any,
    read: Callable[[str | None], list[_Item]],
    file_of: Callable[[_Item], Path],
    can_score: Callable[[_Item], bool] = bool,
) -> tuple[list[_Item], list[_Item]]:
    """Use the data's own validation split, less any file that training sees, or hold some out.

    Args:
        data: An `ImageSet` or a `BoxSet`.
        read: Returns a split's items.
        can_score: Whether validation learns anything from an item.
    """
    if not {"train", "val"} & set(data.splits.names):
        raise ValueError(f"{data.root} has only a test split, and none to train on.")
    training = read(None)
    digests, own = (
        file_digests(map(file_of, training)),
        read("val") if has_split(data, "val") else [],
    )
    print_notes(data.notes.lines())
    seen, pairs = set(digests), zip(own, file_digests(map(file_of, own)), strict=True)
    if any(map(can_score, unseen := [item for item, digest in pairs if digest not in seen])):
        return training, unseen
    scorable = [digest for x, digest in zip(training, digests, strict=True) if can_score(x)]
    held_out = {scorable[row] for row in hold_out(scorable)[1]}
    groups: tuple[list[_Item], list[_Item]] = [], []
    for item, digest in zip(training, digests, strict=True):
        groups[digest in held_out].append(item)
    return groups


def split_to_score(data: Any, split: str | None) -> str:
    """Return `split`, or else the test split, or else the validation split, or else all."""
    split = split or next((name for name in ("test", "val") if has_split(data, name)), "all")
    console.print(f"Scoring the split '{split}'.")
    return split


def has_split(data: Any, name: str) -> bool:
    """A split with no targets is no use where the training split has them."""
    return data.has_targets(name) if data.has_targets("all") else name in data.splits.names


def hold_out(digests: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return `(training, validation)` rows. A tenth is held out. Equal digests stay together."""
    distinct, group = np.unique(digests, return_inverse=True)
    if len(distinct) < 2:
        raise ValueError(
            "The data has only one distinct image or input. Training holds some out, and needs at "
            "least two."
        )
    held_out = group < np.clip(len(distinct) // 10, 1, _MOST_HELD_OUT)
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def digests_of(contents: Iterable[np.ndarray]) -> list[str]:
    return [hashlib.blake2b(x.tobytes(), digest_size=8).hexdigest() for x in contents]


def file_digests(files: Iterable[Path]) -> list[str]:
    return digests_of(np.fromfile(file, "uint8") for file in files)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        console.print(note)
