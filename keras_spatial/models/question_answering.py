"""What models that answer questions share: their words, and how they learn new ones."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

import keras
import numpy as np

from keras_spatial.datasets.class_names import matches
from keras_spatial.datasets.questions import QuestionBatches
from keras_spatial.datasets.words import RESERVED, encode_texts, unknown_words, vocabulary_of
from keras_spatial.models.base import SpatialModel


class QuestionModel(SpatialModel):
    """Its builder has `vocabulary` and `question_length`, and it has an input named `question`."""

    @property
    def vocabulary(self) -> list[str]:
        """The words by token, from padding and the unknown word on. May be empty."""
        words = self.blueprint.arguments.get("vocabulary")
        return [] if words is None else check_vocabulary(words)

    @property
    def question_length(self) -> int:
        return self.input["question"].shape[-1]

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return `(N, question_length)` tokens, as `predict` and an exported file take them."""
        if isinstance(texts, str):
            raise ValueError(f"Give a list of texts, such as [{texts!r}].")
        return encode_texts(texts, self._words(), self.question_length)

    def extended(self, data: QuestionBatches) -> Self:
        """Return a compiled copy that also has a reader's words and answers, and takes its sizes.

        It answers as this model does until it is trained: a new word starts as the unknown one,
        and a new answer as the mean of the others.
        """
        twin = self.rebuilt(self.blueprint.changed(**self.arguments_for(data)))
        twin.compile_default()
        return twin

    def arguments_for(self, *readers: QuestionBatches) -> dict[str, Any]:
        labels = self.labels
        for data in readers:
            known = matches(labels, data.labels)
            labels += [label for label in data.labels if label not in known]
        return {
            "labels": labels,
            "vocabulary": vocabulary_of(sum((x.vocabulary for x in readers), self._words())),
            "question_length": max(self.question_length, *(x.question_length for x in readers)),
            **({"image_size": list(data.image_size)} if hasattr(data, "image_size") else {}),
        }

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        accuracy = [keras.metrics.SparseCategoricalAccuracy(name="accuracy")]
        self.compile(
            keras.optimizers.AdamW(learning_rate, weight_decay=0.01, global_clipnorm=1.0),
            loss="sparse_categorical_crossentropy",
            # Readers pad each image's questions, and give the padding no weight.
            **{"weighted_metrics" if self.vocabulary else "metrics": accuracy},
        )

    def unknown_words(self, texts: Iterable[str]) -> list[str]:
        return unknown_words(" ".join(texts), self._words())

    def warn_of_unknown(self, texts: Iterable[str]) -> None:
        if new := self.unknown_words(texts):
            warnings.warn(
                f"The model reads {len(new):,} of these words as unknown, such as {new[:5]}. "
                "To teach it them, call `model = model.extended(data)` before `fit`.",
                stacklevel=3,
            )

    def _answers(self, inputs: Any) -> list[str]:
        labels = self.labels
        return [labels[index] for index in self.predict(inputs, verbose=0).argmax(-1).ravel()]

    def in_own_words(self, data: QuestionBatches) -> QuestionBatches:
        return data.recoded(self._words(), self.question_length)

    def _words(self) -> list[str]:
        if not (vocabulary := self.vocabulary):
            raise ValueError(
                "This model takes questions as vectors, not words. Load 'rn_sortofclevr_text', or "
                "build one with `vocabulary=`."
            )
        return vocabulary


def check_vocabulary(words: Sequence[str]) -> list[str]:
    """Return the vocabulary with its reserved tokens, which `words` may leave out."""
    is_list = isinstance(words, list | tuple) and all(isinstance(word, str) for word in words)
    if is_list and (vocabulary := vocabulary_of(words)) in ([*words], [*RESERVED, *words]):
        return vocabulary
    raise ValueError(
        "`vocabulary` must be a list of distinct words in lower case, such as a reader's "
        f"`.vocabulary` or `datasets.vocabulary_of(texts)`. Received: {words!r:.200}"
    )
