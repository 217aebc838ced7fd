"""Answering questions about a story, with its sentences as a Relation Network's objects."""

import re
from collections.abc import Sequence

import keras
import numpy as np
from keras import layers, ops

from keras_spatial.common import WORDS_LAYER, Shape, Tensor, check_count, serializable
from keras_spatial.datasets.questions import QuestionBatches
from keras_spatial.layers import RelationNetwork, SelectObject
from keras_spatial.layers.layout import channel_count
from keras_spatial.layers.normalization import UnitVariance
from keras_spatial.layers.sentences import SentenceSum
from keras_spatial.models.base import classifier_head
from keras_spatial.models.blueprint import builder
from keras_spatial.models.question_answering import QuestionModel, check_vocabulary
from keras_spatial.tasks.stories import Stories


@builder(Stories())
def relation_text_qa(
    *,
    vocabulary: Sequence[str],
    labels: Sequence[str] | None = None,
    num_classes: int | None = None,
    question_length: int = 24,
    units: int = 96,
    hops: int = 3,
    g_units: Sequence[int] = (128, 96),
    heads: int = 4,
) -> "RelationTextQA":
    """Build a model that answers a question about a story, compiled for `fit`.

    In each hop the model picks one sentence, relates it to all, and adds what it finds to the
    question. So time grows with the number of sentences, not with its square, and stories of any
    length are read whole.

    It takes `{"story": (B, N, L), "question": (B, L)}` tokens, padded with 0, and returns
    probabilities `(B, answers)`.

    Args:
        vocabulary: The words that it knows, such as a reader's `.vocabulary`.
        labels: The answers, in order.
        num_classes: In place of `labels`, how many answers there are.
        question_length: `L`, the most words in the question and in each sentence.
        units: How many numbers describe a sentence.
        hops: How many times it picks a sentence.
        g_units: Widths of the MLP that sees each pair.
        heads: How many softmax-weighted means pool the pairs.

    Returns:
        A `RelationTextQA`, whose `answer` takes stories and questions as text.

    >>> words = ["ann", "in", "is", "out", "where"]
    >>> model = relation_text_qa(vocabulary=words, labels=["in", "out"], units=8, hops=1)
    >>> model.answer(["Ann is out."], ["Where is Ann?"])[0] in model.labels
    True
    """
    length = check_count("question_length", question_length)
    story = keras.Input((None, length), dtype="int32", name="story")
    question = keras.Input((length,), dtype="int32", name="question")
    words = SentenceSum(len(check_vocabulary(vocabulary)), units, name=WORDS_LAYER)
    up, down = layers.Dense(2 * units, "relu", name="read0"), layers.Dense(units, name="read1")
    told, state = (layers.Add()([x, down(up(x))]) for x in (words(story), words(question)))
    sentences, present = SentenceAges(name="sentences")(told, story)

    for hop in range(check_count("hops", hops)):
        query = UnitVariance(name=f"query{hop}")(state)
        subject = SelectObject(name=f"subject{hop}")(sentences, query, objects_mask=present)
        objects, first = Matches(name=f"matches{hop}")(sentences, subject, query)
        relations = RelationNetwork(
            g_units, (), position_dims=1, pooling="attention", heads=heads, name=f"relations{hop}"
        )(objects, query, first, objects_mask=present)
        x = layers.Concatenate(name=f"evidence{hop}")([relations, subject, query])
        x = layers.Dense(2 * units, "relu", name=f"f{hop}")(x)
        state = layers.Add(name=f"state{hop}")([state, layers.Dense(units, name=f"update{hop}")(x)])
    x = layers.Dense(2 * units, "relu", name="f")(UnitVariance(name="summary")(state))
    inputs = {"story": story, "question": question}
    return RelationTextQA(inputs, classifier_head(x, labels), name="relation_text_qa")


@serializable
class SentenceAges(layers.Layer):
    """Appends to `(B, N, D)` sentences how many follow each. Also returns which are not padding."""

    def call(self, sentences: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        present = ops.max(ops.cast(tokens, "int32"), axis=-1) > 0
        so_far = ops.cumsum(ops.cast(present, "float32"), axis=1)
        age = (so_far[:, -1:] - so_far)[..., None]
        # The logarithm tells recent sentences apart, and keeps a long story's numbers small.
        ages = ops.concatenate([2 * ops.log(1 + age) - 3, age / 8], axis=-1)
        return ops.concatenate([sentences, ops.cast(ages, sentences.dtype)], axis=-1), present

    def compute_output_spec(self, sentences: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        leading, units = sentences.shape[:-1], sentences.shape[-1]
        aged = keras.KerasTensor((*leading, units + 2), sentences.dtype)
        return aged, keras.KerasTensor(leading, "bool")


@serializable
class Matches(layers.Layer):
    """Puts in front of each sentence some learned dot products with the subject and the query.

    An MLP is slow to learn that two sentences name the same thing. The subject, which is returned
    too, gets zeros there.
    """

    count, depth = 32, 4

    def build(self, sentences_shape: Shape, subject_shape: Shape, query_shape: Shape) -> None:
        own, *others = (
            channel_count(self, x) for x in (sentences_shape, subject_shape, query_shape)
        )
        self.keys = self.add_weight((own, self.depth * self.count), name="keys")
        self.wanted = self.add_weight((sum(others), self.depth * self.count), name="wanted")

    def call(self, sentences: Tensor, subject: Tensor, query: Tensor) -> tuple[Tensor, Tensor]:
        wanted = ops.matmul(ops.concatenate([subject, query], -1), self.wanted)
        terms = ops.split(ops.matmul(sentences, self.keys) * wanted[:, None], self.depth, axis=-1)
        matches = sum(terms) / self.depth**0.5
        return ops.concatenate([matches, sentences], -1), ops.pad(
            subject, [[0, 0], [self.count, 0]]
        )


@serializable
class RelationTextQA(QuestionModel):
    """What `relation_text_qa` returns."""

    def answer(
        self,
        stories: Sequence[str | Sequence[str]] | QuestionBatches,
        questions: Sequence[str] = (),
    ) -> list[str]:
        """Answer questions about a story each or one for all, or a reader's in the file's order."""
        if isinstance(stories, QuestionBatches):
            return self._answers(stories)
        stories = [stories] if isinstance(stories, str) else stories
        each = [*stories] * len(questions) if len(stories) == 1 else stories
        inputs = self.inputs_for(each, questions)
        told = (x if isinstance(x, str) else " ".join(x) for x in stories)
        self.warn_of_unknown([*told, *questions])
        return self._answers(inputs)

    def inputs_for(
        self, stories: Sequence[str | Sequence[str]], questions: Sequence[str]
    ) -> dict[str, np.ndarray]:
        """Return what `predict` takes. A story is a list of sentences, or a text of them."""
        asked = self.encode(questions)
        if isinstance(stories, str) or len(stories) != len(asked) or not len(asked):
            raise ValueError(f"Give a list of stories, one for each of {len(asked)} questions.")
        told = [_sentences(x) if isinstance(x, str) else x for x in stories]
        counts = np.array([*map(len, told)])
        if not counts.all():
            raise ValueError("A story must have at least one sentence. Received: an empty one")
        story = np.zeros((len(told), counts.max(), self.question_length), "int32")
        is_told = np.arange(counts.max()) < counts[:, None]
        story[is_told] = self.encode([sentence for sentences in told for sentence in sentences])
        return {"story": story, "question": asked}


def _sentences(text: str) -> list[str]:
    """A line's end also ends a sentence, unless the text has full stops to do that."""
    ends = r"[.!?]+" if re.search(r"[.!?]\s*\w", text) else r"[\r\n]+"
    return [part for part in re.split(ends, text) if re.search(r"\w", part)]
