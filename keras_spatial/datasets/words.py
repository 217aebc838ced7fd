"""From text to the integers that models read, in plain Python."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

PADDING, UNKNOWN = 0, 1
RESERVED = ("[padding]", "[unknown]")
MAX_WORDS = 200
"""In one question or sentence."""


class _Separators(dict[int, str]):
    """A `str.translate` table that drops apostrophes, and makes other punctuation a space."""

    def __missing__(self, code: int) -> str:
        text = chr(code)
        if text in "'’`":
            text = ""
        elif unicodedata.category(text)[0] in "PZC":
            text = " "
        elif unicodedata.name(text, "").startswith(("CJK", "HIRAGANA", "KATAKANA")):
            text = f" {text} "  # these scripts have no spaces, so each character is a word
        return self.setdefault(code, text)


_SEPARATORS = _Separators()


def split_words(text: str) -> list[str]:
    """Return the words, in lower case and without punctuation.

    >>> split_words(" What's  on the LEFT-hand side?")
    ['whats', 'on', 'the', 'left', 'hand', 'side']
    """
    return unicodedata.normalize("NFKC", text).casefold().translate(_SEPARATORS).split()


def vocabulary_of(texts: Iterable[str]) -> list[str]:
    """Return the two reserved tokens, and then the texts' words as they first appear."""
    words = (word for text in texts if text not in RESERVED for word in split_words(text))
    return [*RESERVED, *dict.fromkeys(words)]


def encode_texts(texts: Sequence[str], vocabulary: Sequence[str], length: int) -> np.ndarray:
    """Return `(N, length)` indices into `vocabulary`. A text that is too long is refused."""
    index = {word: token for token, word in enumerate(vocabulary)}
    tokens = np.full((len(texts), length), PADDING, "int32")
    for row, text in zip(tokens, texts, strict=True):
        words = split_words(text) if isinstance(text, str) else []
        if not words:
            raise ValueError(f"A question or a sentence must have words. Received: {text!r}")
        if len(words) > length:
            raise too_long(words, length)
        row[: len(words)] = [index.get(word, UNKNOWN) for word in words]
    return tokens


def unknown_words(text: str, vocabulary: Sequence[str]) -> list[str]:
    return sorted(set(split_words(text)) - set(vocabulary))


def too_long(words: Sequence[str], length: int) -> ValueError:
    return ValueError(
        f"This model reads at most {length} words, and '{' '.join(words[:30])}' has {len(words)}. "
        "Shorten it, or load the model with a larger `question_length`."
    )
