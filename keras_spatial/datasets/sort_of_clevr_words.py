"""Sort-of-CLEVR's questions in English."""

import re

import numpy as np

from keras_spatial.datasets.sort_of_clevr_scenes import COLOURS, KINDS, question_bits

_WORDINGS = {
    "shape": "What shape is the {} object?",
    "left": "Is the {} object on the left?",
    "top": "Is the {} object at the top?",
    "closest": "What shape is closest to the {} object?",
    "farthest": "What shape is farthest from the {} object?",
    "count": "How many objects have the shape of the {} object?",
}
QUESTION_TEXTS = tuple(_WORDINGS[kind].format(colour) for colour in COLOURS for kind in KINDS)
"""The wording of each of `QUESTIONS`."""

_SYNONYMS = {
    "grey": "gray",
    "nearest": "closest",
    "furthest": "farthest",
    "upper": "top",
    "which": "what",
    "whats": "what",
    "share": "have",
    "has": "have",
}
_FILLER = {
    *("the", "a", "s", "is", "it", "that", "of", "to", "from", "on", "at", "in", "as", "same"),
    *("object", "objects", "thing", "things", "one", "side", "half", "away", "image", "picture"),
}


def encode_question(text: str) -> np.ndarray:
    """Return the 11 bits of a Sort-of-CLEVR question that is given in words.

    Case, punctuation and small words do not matter. A question that the bits cannot express, such
    as one about the right-hand side, is refused.

    >>> encode_question("what's the shape of the object nearest to the RED one").tolist()
    [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0]
    """
    keywords = _keywords(text)
    for colour in COLOURS:
        for kind, wording in _WORDINGS.items():
            if keywords == _keywords(wording.format(colour)):
                return question_bits(colour, kind)
    forms = "".join(f"\n  {wording.format('red')}" for wording in _WORDINGS.values())
    raise ValueError(
        f"{text!r} is not a Sort-of-CLEVR question. Ask one of these, about any of "
        f"{', '.join(COLOURS)}:{forms}"
    )


def _keywords(text: str) -> list[str]:
    """The words that carry the meaning, in an order that does not depend on the phrasing."""
    words = [_SYNONYMS.get(word, word) for word in re.findall(r"\w+", text.casefold())]
    return sorted(word for word in words if word not in _FILLER)
