"""The one rule for which images are for training, validation and testing."""

import functools
import operator
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from keras_spatial.datasets.notes import Notes

Names: TypeAlias = tuple[str, ...]
"""The folders that lead to a file."""

_Item = TypeVar("_Item")
_SPLIT_WORD = re.compile(
    r"\b(?:(?P<trainval>train ?val)|(?P<train>train(?:ing)?)"
    r"|(?P<test>test(?:ing| dev)?)"
    r"|(?P<val>val(?:id(?:ation)?)?|dev|eval(?:uation)?))(?:set|data)?\b"
)
_FILLERS = {
    *("annotation", "annotations", "coco", "data", "dataset", "image", "images", "img", "imgs"),
    *("instances", "labels", "list", "set", "split"),
}


@functools.lru_cache(maxsize=4096)
def _parse(name: str) -> tuple[str | None, str]:
    """Return the split that a name speaks of, and what else it says.

    >>> _parse("seg_train"), _parse("TestImages2017"), _parse("contest")
    (('train', 'seg'), ('test', ''), (None, 'contest'))
    """
    name = unicodedata.normalize("NFKC", name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).casefold()
    splits = [match.lastgroup for match in _SPLIT_WORD.finditer(spaced)]
    rest = (word for word in _SPLIT_WORD.sub("", spaced).split() if word not in _FILLERS)
    return (splits[-1] if splits else None), " ".join(rest)


def split_word(*names: str) -> str | None:
    """Return the last split that these names speak of. That alone does not make one."""
    return next(filter(None, (_parse(name)[0] for name in reversed(names))), None)


def splits_among(siblings: Collection[str]) -> dict[str, str]:
    """Return the names that are splits, since others beside them are the other splits.

    >>> splits_among(["seg_train", "seg_test", "seg_pred"])
    {'seg_train': 'train', 'seg_test': 'test'}
    >>> splits_among(["train", "bus", "urine test"])
    {}
    """
    found = {name: split for name in siblings if (split := split_word(name))}
    by_rest = defaultdict(set)
    for name, split in found.items():
        by_rest["" if len(found) == len(siblings) else _parse(name)[1]].add(split)
    return found if any(len(splits) > 1 for splits in by_rest.values()) else {}


def plain_split(name: str) -> str | None:
    """Return the split of a name that says nothing else, such as `val2017`."""
    split, rest = _parse(name)
    return None if rest else split


class Location(NamedTuple):
    """A folder's split, and the depths of those names in its path that only say so."""

    split: str | None = None
    split_depths: tuple[int, ...] = ()


def locate(folders: Iterable[Names], may_be_classes: bool = False) -> dict[Names, Location]:
    """Find the splits in a tree of folders, at any depth: `train/cat` and `cat/train` alike."""
    folders = set(folders)
    children: dict[Names, set[str]] = defaultdict(set)
    for folder in folders:
        for depth, name in enumerate(folder):
            children[folder[:depth]].add(name)

    def is_split_alone(parent: Names, name: str) -> bool:
        """Whether a plain name with no other split beside it is one, and not a kind of thing."""
        siblings = children[parent]
        has_own_images, inside = (*parent, name) in folders, children.get((*parent, name), set())
        if len(siblings) == 1:
            return True
        if plain_split(name) != "train":
            return not (may_be_classes and has_own_images)
        # It holds the classes, and its one sibling is as `unlabelled`, or as `holdout/cat`.
        if not may_be_classes or has_own_images or len(inside) < 2 or len(siblings) > 2:
            return False
        other = (*parent, *siblings - {name})
        return other in folders or not inside.isdisjoint(children[other])

    found: dict[Names, Location] = {(): Location()}
    for parent in sorted(children, key=len):
        names, above = children[parent], found[parent]
        is_below_split = len(parent) - 1 in above.split_depths
        splits = splits_among(names) or {
            name: split
            for name in names
            if not above.split and (split := plain_split(name)) and is_split_alone(parent, name)
        }
        # Beside a training split, seg_pred is no class. Beside a lone test split, cat is one.
        has_only_splits = len(splits) > 1 or "train" in splits.values()
        for name in names:
            # Unpacking an archive often gives seg_train/seg_train, or val/images.
            is_repeat = (is_below_split and len(names) == 1) and (
                name in (parent[-1], "images") or plain_split(name) == (above.split or "")
            )
            depths = above.split_depths
            if name in splits or is_repeat or has_only_splits:
                depths = (*depths, len(parent))
            found[*parent, name] = Location(splits.get(name, above.split), depths)
    if {location.split for location in found.values()} == {None, "train"}:
        # A lone cat/train does not put the dogs out of training.
        return {x: found[x] if found[x].split_depths else Location("train") for x in folders}
    return {folder: found[folder] for folder in folders}


def grouped(pairs: Iterable[tuple[str | None, _Item]]) -> dict[str, set[_Item]]:
    """Return the items of each split, from `(split, item)`."""
    members = defaultdict(set)
    for split, item in pairs:
        if split:
            members[split].add(item)
    return dict(members)


class Splits(Generic[_Item]):
    """A data set's items by split. With no `train` of its own, that is what the others leave.

    Args:
        source: The data set, for messages.
        items: All of them, in the order in which they are to be read.
        found: The members of the splits that the data defines.
        notes: Where to name the items that a choice leaves out.
        overlap: Returns those of the first items that are among the second.
        noun: What the items are called.
    """

    def __init__(
        self,
        source: object,
        items: Iterable[_Item],
        found: Mapping[str, set[_Item]],
        notes: Notes,
        overlap: Callable[[Any, Any], set[_Item]] = operator.and_,
        noun: str = "Images",
    ) -> None:
        self._source, self._items, self._notes = source, list(items), notes
        everything = set(self._items)
        train, val, test, trainval = (
            found.get(name, set()) & everything for name in ("train", "val", "test", "trainval")
        )
        assigned = train | val | test | trainval
        if not found.keys() & {"train", "trainval"}:
            train, assigned = everything - assigned, everything
        self._members = {"val": val, "test": test, "all": everything}
        self._remarks = {
            name: {f"{noun} in no split, left out": everything - assigned}
            for name in ("train", "val", "test", "trainval")
        }
        train = train or trainval - val
        trainval = trainval or (train | val if train and val else set())
        for name, members, unseen in [("train", train, val | test), ("trainval", trainval, test)]:
            seen = overlap(members, unseen)
            # Small samples often name the same images for every split.
            self._members[name] = members - seen or members
            outcome = "kept, as there are no others" if seen == members else "left out of training"
            self._remarks[name][f"{noun} that are also in val or test, {outcome}"] = seen
        self._remarks["train"][f"{noun} in trainval and in no other split, left out"] = (
            trainval - train - val - test
        )

    @property
    def names(self) -> list[str]:
        return sorted(name for name, members in self._members.items() if members)

    def members(self, split: str) -> set[_Item]:
        """Return a split's items, or none if there is no such split."""
        return self._members.get(plain_split(split) or split, set())

    def choose(self, split: str | None) -> list[_Item]:
        """Return a split's items, and note those that it leaves out. The default is `train`."""
        name = split or next(filter(self.members, ("train", "val")), "all")
        if not (members := self.members(name)):
            raise ValueError(f"{self._source} has the splits {self.names}. Received: {split!r}")
        for kind, cases in self._remarks.get(plain_split(name) or name, {}).items():
            self._notes[kind] = [item for item in self._items if item in cases]
        return [item for item in self._items if item in members]
