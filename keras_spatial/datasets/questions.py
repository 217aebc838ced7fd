"""What every reader of questions shares: words as tokens, answers as classes, and their order."""

import copy
import re
from array import array
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from keras_spatial.common import Seed
from keras_spatial.datasets.class_names import indices_in, key
from keras_spatial.datasets.reader import Reader
from keras_spatial.datasets.words import (
    MAX_WORDS,
    RESERVED,
    UNKNOWN,
    split_words,
    too_long,
)

MAX_TEXTS = 5_000_000
_DECIMAL = re.compile(r"-?\d+\.\d\d?")  # "1.000" may be a thousand


def plain_answer(text: str) -> str:
    """Return the one form of an answer that people write in several.

    >>> [plain_answer(text) for text in (" Dark  Red", "3.0", "2.50", "10")]
    ['dark red', '3', '2.5', '10']
    """
    text = key(text)
    return text.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(text) else text


class Texts:
    """Collects texts as tokens, at four bytes a word."""

    def __init__(self) -> None:
        self.index = {word: token for token, word in enumerate(RESERVED)}
        self._tokens, self._lengths = array("i"), array("i")

    def add(self, text: Any, where: str) -> int:
        """Return the text's row."""
        words = split_words(text) if isinstance(text, str) else []
        if not 0 < len(words) <= MAX_WORDS:
            raise ValueError(f"{where}: expected 1 to {MAX_WORDS} words. Found: {text!r:.200}")
        if len(self._lengths) == MAX_TEXTS:
            raise ValueError(f"{where}: the limit is {MAX_TEXTS:,} questions and sentences.")
        self._tokens.extend([self.index.setdefault(word, len(self.index)) for word in words])
        self._lengths.append(len(words))
        return len(self._lengths) - 1

    def padded(self) -> np.ndarray:
        lengths = np.asarray(self._lengths)
        tokens = np.zeros((len(lengths), lengths.max()), "int32")
        tokens[np.arange(lengths.max()) < lengths[:, None]] = self._tokens
        return tokens


class QuestionBatches(Reader):
    """Questions in words. A model's `fit` and `evaluate` recode them to its own lists.

    Attributes:
        vocabulary: The words, at their tokens' positions.
        question_length: The most words in a question or a sentence.
        labels: The distinct answers, sorted. Empty if the data has none.
        answers: `(N,)` indices into `labels` in the file's order, or None.
    """

    def __init__(
        self,
        texts: Texts,
        answers: Sequence[str],
        kinds: np.ndarray,
        batch_size: int,
        shuffle: bool,
        seed: Seed,
    ) -> None:
        """`kinds` has a number for each row. Only rows of one kind share a batch."""
        self._kinds = kinds
        super().__init__(len(kinds), batch_size, shuffle, seed)
        self.vocabulary, self._tokens = list(texts.index), texts.padded()
        self.question_length = self._tokens.shape[1]
        self._recoding = np.arange(len(self.vocabulary), dtype="int32")
        self.labels = sorted(set(answers))
        index = {label: position for position, label in enumerate(self.labels)}
        self.answers = np.array([index[x] for x in answers], "int32") if answers else None

    def groups(self) -> list[np.ndarray]:
        kinds = self._kinds[self.rows]
        return [self.rows[kinds == kind] for kind in np.unique(kinds)]

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Any:
        return self.examples(rows)

    def examples(self, rows: np.ndarray) -> Any:
        """Return these rows as one batch."""
        if self.answers is None:
            return (self.inputs_of(rows),)
        return self.inputs_of(rows), self.answers[self.asked(rows)]

    def tokens(self, texts: np.ndarray) -> np.ndarray:
        """Return these texts as `(..., question_length)` tokens. -1 gives padding."""
        tokens = self._recoding[self._tokens[texts]] * (texts >= 0)[..., None]
        more = self.question_length - tokens.shape[-1]
        return np.pad(tokens, [(0, 0)] * texts.ndim + [(0, more)])

    def texts(self, tokens: np.ndarray) -> list[str]:
        """Return `(N, question_length)` tokens in words, less any rows of padding."""
        return [" ".join(self.vocabulary[x] for x in row if x) for row in tokens if row.any()]

    def recoded(self, vocabulary: Sequence[str], question_length: int) -> Self:
        """Return the same data as tokens of another vocabulary."""
        if question_length < self._tokens.shape[1]:
            longest = self.tokens(np.flatnonzero(self._tokens[:, -1])[:1])[0]
            raise too_long([self.vocabulary[x] for x in longest if x], question_length)
        twin, index = copy.copy(self), {word: token for token, word in enumerate(vocabulary)}
        tokens = np.array([index.get(word, UNKNOWN) for word in self.vocabulary], "int32")
        twin.vocabulary, twin._recoding = list(vocabulary), tokens[self._recoding]
        twin.question_length = question_length
        return twin

    def relabelled(self, labels: Sequence[str]) -> Self:
        twin = copy.copy(self)
        index = indices_in(labels, self.labels, "Add them with `model = model.extended(data)`.")
        twin.answers = np.array([index[name] for name in self.labels], "int32")[self.answers]
        twin.labels = list(labels)
        return twin
