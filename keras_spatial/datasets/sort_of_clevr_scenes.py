"""Sort-of-CLEVR (Santoro et al., arXiv:1706.01427): six coloured shapes, and questions on them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from keras_spatial.common import Seed, check_choice, check_count, check_image_count

SIZE = 75
HALF_WIDTH = 5
COLOURS = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "orange": (255, 156, 0),
    "gray": (128, 128, 128),
    "yellow": (255, 255, 0),
}
ANSWERS = ("yes", "no", "square", "circle", "1", "2", "3", "4", "5", "6")
KINDS = ("shape", "left", "top", "closest", "farthest", "count")


def question_bits(colour: str, kind: str) -> np.ndarray:
    """Return the 11 bits of a question: its colour, whether it is relational, its subtype."""
    relational, subtype = divmod(KINDS.index(check_choice("kind", kind, KINDS)), 3)
    colour_bit = list(COLOURS).index(check_choice("colour", colour, COLOURS))
    bits = np.zeros(11, "float32")
    bits[[colour_bit, 6 + relational, 8 + subtype]] = 1
    return bits


QUESTIONS = np.array([question_bits(colour, kind) for colour in COLOURS for kind in KINDS])
"""All 36 questions: each of `KINDS` about the first colour, then about the second, and so on."""


@dataclass(frozen=True)
class Scenes:
    """The truth behind some images. The objects are red, green, blue, orange, gray and yellow.

    Attributes:
        centres: `(scenes, 6, 2)` whole pixels, as `(x, y)`.
        is_circle: `(scenes, 6)` booleans.
        colours: The objects' colours by name, as RGB. The same for all scenes.
    """

    centres: np.ndarray
    is_circle: np.ndarray
    colours: ClassVar = COLOURS

    @classmethod
    def random(cls, count: int, seed: Seed = None) -> "Scenes":
        """Draw scenes whose shapes are wholly inside, with centres at least 10 pixels apart."""
        rng = np.random.default_rng(seed)
        centres = scatter_objects(check_count("count", count), len(COLOURS), rng)
        return cls(centres, rng.random(centres.shape[:2]) < 0.5)

    def __len__(self) -> int:
        return len(self.centres)

    def closest(self) -> np.ndarray:
        """Return the index of each object's closest other object. Ties go to the earlier one."""
        return np.where(np.eye(len(COLOURS)), np.inf, self._squared_distances()).argmin(-1)

    def farthest(self) -> np.ndarray:
        """Return the index of the object farthest from each. Ties go to the earlier one."""
        return self._squared_distances().argmax(-1)

    def answers(self) -> np.ndarray:
        """Return `(scenes, 36)` indices of answers: six kinds of question for each colour."""
        shape = np.where(self.is_circle, ANSWERS.index("circle"), ANSWERS.index("square"))
        first_half = np.where(self.centres < SIZE / 2, ANSWERS.index("yes"), ANSWERS.index("no"))
        alike = (shape[:, :, None] == shape[:, None, :]).sum(-1)
        by_kind = [
            shape,
            first_half[..., 0],
            first_half[..., 1],
            np.take_along_axis(shape, self.closest(), axis=1),
            np.take_along_axis(shape, self.farthest(), axis=1),
            ANSWERS.index("1") + alike - 1,
        ]
        return np.stack(by_kind, axis=-1).reshape(len(self), -1).astype("int32")

    def render(self, sprites: np.ndarray | None = None) -> np.ndarray:
        """Return `(scenes, 75, 75, 3)` uint8 images. Later colours are drawn over earlier ones.

        Args:
            sprites: To draw in another style, `(scenes, 6, k, k)` opacities with `k` odd.
        """
        if sprites is None:
            steps = np.arange(-HALF_WIDTH, HALF_WIDTH + 1)
            disc = steps[:, None] ** 2 + steps**2 <= HALF_WIDTH**2
            sprites = disc | ~self.is_circle[..., None, None]
        return paint_objects(self.centres, np.array([list(COLOURS.values())]), sprites)

    def _squared_distances(self) -> np.ndarray:
        return ((self.centres[:, :, None] - self.centres[:, None, :]) ** 2).sum(-1)


def scatter_objects(scenes: int, objects: int, rng: np.random.Generator) -> np.ndarray:
    """Return `(scenes, objects, 2)` centres on Sort-of-CLEVR's canvas, an object's width apart."""
    centres = np.zeros((scenes, objects, 2), "int64")
    for placed in range(objects):
        redo = np.arange(scenes)
        while len(redo):
            centres[redo, placed] = rng.integers(HALF_WIDTH, SIZE - HALF_WIDTH, (len(redo), 2))
            offsets = centres[redo, :placed] - centres[redo, placed, None]
            redo = redo[((offsets**2).sum(-1) < (2 * HALF_WIDTH) ** 2).any(-1)]
    return centres


def paint_objects(centres: np.ndarray, colours: np.ndarray, sprites: np.ndarray) -> np.ndarray:
    """Draw any cast of objects on white, as `(scenes, 75, 75, 3)` uint8 images.

    Args:
        centres: `(scenes, objects, 2)`, as from `scatter_objects`.
        colours: `(scenes or 1, objects, 3)`.
        sprites: `(scenes, objects, k, k)` opacities, with `k` odd.
    """
    side, colours = sprites.shape[-1], colours.astype("float32")[:, :, None, None]
    canvas = np.full((len(centres), SIZE + side, SIZE + side, 3), 255, "uint8")
    windows = np.lib.stride_tricks.sliding_window_view(
        canvas, (side, side, 3), axis=(1, 2, 3), writeable=True
    )
    for index in range(centres.shape[1]):
        x, y = centres[:, index].T
        position = (np.arange(len(centres)), y, x, 0)
        behind = windows[position]
        change = sprites[:, index, ..., None] * (colours[:, index] - behind)
        windows[position] = np.rint(behind + change)
    inside = slice(side // 2, side // 2 + SIZE)
    return np.ascontiguousarray(canvas[:, inside, inside])


def sort_of_clevr(
    num_scenes: int = 9800, *, seed: Seed = 0, all_questions: bool = False
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Generate `(inputs, answers)`, ready for `fit`. Answers index `rn_sortofclevr`'s labels.

    The scenes are those of `Scenes.random(num_scenes, seed)`.

    Args:
        num_scenes: How many images to draw.
        seed: The same seed gives the same data.
        all_questions: If False, one random question per scene: `(N, 11)`, with answers `(N,)`.
            If True, all 36: `(N, 36, 11)`, with answers `(N, 36)`. Models take either, and the
            second is many times faster per question, because each image is read once.

    >>> inputs, answers = sort_of_clevr(4)
    >>> inputs["image"].shape, inputs["question"].shape, answers.shape
    ((4, 75, 75, 3), (4, 11), (4,))
    """
    check_image_count("num_scenes", num_scenes)
    rng = np.random.default_rng(seed)
    scenes = Scenes.random(num_scenes, rng)
    if all_questions:
        questions, answers = np.tile(QUESTIONS, (num_scenes, 1, 1)), scenes.answers()
    else:
        asked = rng.integers(len(QUESTIONS), size=num_scenes)
        questions, answers = QUESTIONS[asked], scenes.answers()[np.arange(num_scenes), asked]
    return {"image": scenes.render(), "question": questions}, answers
