"""What models that answer questions share: their words, and how they learn new ones."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import keras
import numpy as np

from keras_spatial.datasets.questions import QuestionBatches
from keras_spatial.datasets.words import (
    RESERVED,
    UNKNOWN,
    encode_texts,
    unknown_words,
    vocabulary_of,
)
from keras_spatial.models.base import HEAD_PREFIX, SpatialModel

WORDS_LAYER = "words"
"""The name of the layer that has the `embeddings`."""


class QuestionModel(SpatialModel):
    """Its builder has `vocabulary` and `question_length`, and it has an input named `question`."""

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)

    @property
    def vocabulary(self) -> list[str]:
        """The words at their tokens' places, from padding and the unknown word on. May be empty."""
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
        known = {label.casefold() for label in self.labels}
        labels = [*self.labels, *(x for x in data.labels if x.casefold() not in known)]
        arguments = {
            **self.blueprint.to_json()["arguments"],
            "vocabulary": vocabulary_of([*self._words(), *data.vocabulary]),
            "question_length": max(self.question_length, data.question_length),
            **({"image_size": list(data.image_size)} if hasattr(data, "image_size") else {}),
        }
        twin: Any = replace(self.blueprint, arguments=arguments, labels=labels).build()
        head, embeddings = self.get_layer(HEAD_PREFIX), self.get_layer(WORDS_LAYER).embeddings
        for old, new in zip(self.weights, twin.weights, strict=True):
            value = old.numpy()
            if old is embeddings:
                value = np.vstack([value, *[value[UNKNOWN]] * (new.shape[0] - len(value))])
            elif old is head.kernel or old is head.bias:
                more = [(0, wanted - has) for wanted, has in zip(new.shape, old.shape, strict=True)]
                value = np.pad(value, more, "mean")
            new.assign(value)
        twin.compile_default()
        return twin

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        accuracy = [keras.metrics.SparseCategoricalAccuracy(name="accuracy")]
        self.compile(
            keras.optimizers.AdamW(learning_rate, weight_decay=0.01, global_clipnorm=1.0),
            loss="sparse_categorical_crossentropy",
            # Readers pad each picture's questions, and give the padding no weight.
            **{"weighted_metrics" if self.vocabulary else "metrics": accuracy},
        )

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(x, QuestionBatches):
            self._warn_of_unknown(x.vocabulary[len(RESERVED) :])
        return super().fit(x, *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(x, QuestionBatches):
            return self._predict_in_order(x)
        return super().predict(x, *args, **kwargs)

    def check_targets(self, x: Any, y: Any) -> None:
        if isinstance(x, QuestionBatches) and not x.labels:
            raise ValueError(
                "This data has no answers to learn or score. Give it some, as a table's `answer` "
                "column does, or ask for them with `model.answer(data)`."
            )
        super().check_targets(x, y)

    def _warn_of_unknown(self, texts: Iterable[str]) -> None:
        if new := unknown_words(" ".join(texts), self._words()):
            warnings.warn(
                f"The model reads {len(new):,} of these words as unknown, such as {new[:5]}. "
                "To teach it them, call `model = model.extended(data)` before `fit`.",
                stacklevel=3,
            )

    def _answers(self, inputs: Any) -> list[str]:
        labels = self.labels
        return [labels[index] for index in self.predict(inputs, verbose=0).argmax(-1).ravel()]

    def _predict_in_order(self, data: QuestionBatches) -> np.ndarray:
        """Return a row for each question of the file, whatever the batches' order and padding."""
        data = self._recoded(data)
        places, found = [], []
        for rows in data.batches:
            asked = data.asked(rows)
            places.append(asked[asked >= 0])
            found.append(self.predict_on_batch(data.inputs_of(rows))[asked >= 0])
        return np.concatenate(found)[np.concatenate(places).argsort()]

    def _with_own_labels(self, x: Any) -> Any:
        return super()._with_own_labels(self._recoded(x) if isinstance(x, QuestionBatches) else x)

    def _recoded(self, data: QuestionBatches) -> QuestionBatches:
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
