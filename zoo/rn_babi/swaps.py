"""Words that can trade places throughout a story and its answer, and leave both true."""

from collections.abc import Sequence

import numpy as np

_ALIKE = (
    "mary sandra",  # "she" and "he" keep these from the next
    "daniel john",
    "bill fred jeff julie",
    "bernhard brian greg julius lily",
    "emily gertrude jessica winona",
    "antoine jason sumit yann",
    "frog lion rhino swan",
    "cinema park school",
    "bathroom bedroom garden hallway kitchen office",
    "apple football milk",
    "gray green white yellow",
    "went moved journeyed travelled",
    "got grabbed took",
    "dropped discarded",
    "gave handed passed",
)
_FIXED_MEANINGS = 20  # the task in which thirst leads to the kitchen, and to the milk


class Swaps:
    """Some random relabellings, as tables over a model's tokens and over its answers."""

    def __init__(self, vocabulary: Sequence[str], labels: Sequence[str], count: int = 2000) -> None:
        rng, groups = np.random.default_rng(0), [group.split() for group in _ALIKE]
        token, label = ({x: i for i, x in enumerate(names)} for names in (vocabulary, labels))
        tokens, answers = [], []
        for index in range(count):
            new = {
                a: b for x in groups for a, b in zip(x, rng.permutation(x), strict=True) if index
            }
            tokens.append([token[new.get(word, word)] for word in vocabulary])
            lists = ([new.get(item, item) for item in name.split(",")] for name in labels)
            names = (",".join(x if len(x[0]) == 1 else sorted(x)) for x in lists)
            answers.append([label.get(name, -1) for name in names])
        self.tokens, self.answers = np.array(tokens, "int32"), np.array(answers, "int32")

    def apply(
        self,
        inputs: dict[str, np.ndarray],
        answers: np.ndarray,
        tasks: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        which = rng.integers(len(self.tokens), size=len(answers))
        which[(tasks == _FIXED_MEANINGS) | (self.answers[which, answers] < 0)] = 0
        start = (which * self.tokens.shape[1]).astype("int32")
        swapped = {name: self.tokens.take((x.T + start).T) for name, x in inputs.items()}
        return swapped, self.answers[which, answers]
