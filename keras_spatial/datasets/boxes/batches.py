"""Checked examples as batches, read from disk when they are asked for."""

import copy
import math
import os
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from keras_spatial.datasets.boxes.checking import Example
from keras_spatial.datasets.boxes.letterbox import Letterboxed, letterbox
from keras_spatial.datasets.class_names import indices_in

_LEAST_VISIBLE = 0.4  # of a box that scaling pushed out of the frame


@dataclass(frozen=True)
class Batching:
    """How examples become batches. `read_boxes` describes the fields."""

    image_size: tuple[int, int]
    batch_size: int = 8
    shuffle: bool = False
    flip: bool | str = False
    scale: tuple[float, float] | None = None
    seed: int = 0


class BoxBatches(Letterboxed):
    """Yields uint8 `images` with `{"boxes", "labels"}`, padded with -1 to one length.

    If the data has crowd regions, they come as `"crowd_boxes"` and `"crowd_labels"`. If it has
    objects that are marked as difficult, `"difficult"` says which.

    Attributes:
        labels: The classes' names. They are the same for every split of a data set.
        files: The images' paths.
        image_size: `(height, width)` of the batches.
        notes: What the reader mended or left out.
    """

    def __init__(
        self, examples: list[Example], labels: list[str], how: Batching, notes: Sequence[str] = ()
    ) -> None:
        files = [example.file for example in examples]
        super().__init__(files, how.image_size, how.batch_size, how.shuffle, how.seed)
        self.examples, self.labels, self.how, self.notes = examples, labels, how, list(notes)
        self._index = indices_in(labels, {name for x in examples for name in x.names})
        self._lengths = {"": max(1, *(int((~x.is_crowd).sum()) for x in examples))}
        if crowds := max(int(x.is_crowd.sum()) for x in examples):
            self._lengths["crowd_"] = crowds
        self._has_difficult = any(x.is_difficult.any() for x in examples)

    def batch(
        self, rows: Iterable[int], rng: np.random.Generator
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return these rows of `files`, augmented with `rng`."""
        examples = [self.examples[row] for row in rows]
        loaded = (self._load(x, *self._zoom(rng), rng.random(2) < 0.5) for x in examples)
        images, boxes = zip(*loaded, strict=True)
        return np.stack(images), self._padded(examples, boxes)

    def view(self, row: int, view: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        if not view:
            image = self.inputs_of(np.array([row]))  # which notes how to take boxes back
            scale, shift = self._transforms[row]
            return image, self._padded(
                [self.examples[row]], [self.examples[row].boxes * scale + shift]
            )
        # Seeded by the file's name, so that a cache still serves it in another selection of files.
        rng = np.random.default_rng([view, zlib.crc32(os.fsencode(self.files[row].name))])
        image, boxes = self._load(self.examples[row], *self._zoom(rng), [view % 2, view // 2 % 2])
        return image[None], self._padded([self.examples[row]], [boxes])

    def targets(self) -> dict[str, np.ndarray]:
        """Return all the boxes in their images' own pixels, to compare with `predict(files)`."""
        return self._padded(self.examples, [example.boxes for example in self.examples])

    def relabelled(self, labels: Sequence[str]) -> Self:
        twin = copy.copy(self)
        twin.labels = list(labels)
        twin._index = indices_in(labels, self._index)
        return twin

    def _zoom(self, rng: np.random.Generator) -> tuple[float, Sequence[float]]:
        if not self.how.scale:
            return 1.0, (0, 0)
        return math.exp(rng.uniform(*np.log(self.how.scale))), rng.random(2).tolist()

    def _load(
        self, example: Example, zoom: float, position: Sequence[float], mirror: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the pixels, and the boxes with NaN for any that left the frame."""
        image, (scale, shift), _ = letterbox(example.file, self.image_size, zoom, position)
        whole, frame = example.boxes * scale + shift, self.image_size[::-1]
        boxes = whole.clip(0, np.tile(frame, 2))
        visible = np.prod((boxes[:, 2:] - boxes[:, :2]) / (whole[:, 2:] - whole[:, :2]), axis=1)
        boxes[visible <= _LEAST_VISIBLE * ~example.is_crowd] = np.nan
        for axis in {False: [], True: [0], "both": [0, 1]}[self.how.flip]:
            if mirror[axis]:
                image = np.flip(image, 1 - axis)
                boxes[:, [axis, axis + 2]] = frame[axis] - boxes[:, [axis + 2, axis]]
        return image, boxes

    def _padded(
        self, examples: list[Example], boxes: Sequence[np.ndarray]
    ) -> dict[str, np.ndarray]:
        targets = {}
        if self._has_difficult:
            targets["difficult"] = np.zeros((len(examples), self._lengths[""]), bool)
        for prefix, length in self._lengths.items():
            all_boxes = targets[f"{prefix}boxes"] = np.full(
                (len(examples), length, 4), -1, "float32"
            )
            labels = targets[f"{prefix}labels"] = np.full((len(examples), length), -1, "int32")
            for row, (example, own) in enumerate(zip(examples, boxes, strict=True)):
                (chosen,) = np.nonzero((example.is_crowd == bool(prefix)) & ~np.isnan(own[:, 0]))
                all_boxes[row, : len(chosen)] = own[chosen]
                labels[row, : len(chosen)] = [self._index[example.names[i]] for i in chosen]
                if self._has_difficult and not prefix:
                    targets["difficult"][row, : len(chosen)] = example.is_difficult[chosen]
        return targets
