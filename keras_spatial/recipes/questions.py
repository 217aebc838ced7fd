"""What the recipes of models that answer questions share."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from keras_spatial import zoo
from keras_spatial.datasets.questions import QuestionBatches
from keras_spatial.datasets.words import unknown_words
from keras_spatial.models.question_answering import QuestionModel
from keras_spatial.models.transfer import HEAD_PREFIX, WORDS_LAYER
from keras_spatial.recipes.progress import console
from keras_spatial.recipes.recipe import Plan, Run, warmup_cosine
from keras_spatial.recipes.scores import likeliest
from keras_spatial.recipes.splitting import hold_out
from keras_spatial.training.optimizers import FullMuon

FINE_TUNING_STEPS = 1000
_LEARNING_RATE = 2e-3


def compile_with_muon(model: Any, learning_rate: Any) -> None:
    """From scratch, it finds relations in a fraction of the steps that Adam takes."""
    plain = [WORDS_LAYER, HEAD_PREFIX]
    optimizer = FullMuon(
        learning_rate, weight_decay=0.05, ns_steps=3, global_clipnorm=1.0, exclude_layers=plain
    )
    model.compile(optimizer, "sparse_categorical_crossentropy", weighted_metrics=["accuracy"])


def fine_tuning_plan(run: Run, data: QuestionBatches, groups: list[str]) -> Plan:
    """Train on a reader's rows. Those with the same text in `groups` are held out together."""
    assert run.data
    source: Any = zoo.load(run.model, pretrained=not run.from_scratch)
    model, steps = source.extended(data), run.steps or FINE_TUNING_STEPS
    model.compile_default(warmup_cosine(_LEARNING_RATE, steps, 50))
    data = model.in_own_terms(data)
    training, held_out = hold_out(groups, run.data)
    return Plan(
        model,
        lambda rng, _: data.examples(rng.choice(training, data.batch_size)),
        steps,
        zoo.DataCredit(name=run.data.resolve().name),
        data.subset(held_out),
    )


def word_accuracy(model: Any, data: QuestionBatches) -> np.ndarray:
    """Return whether each answer is right. One that the model does not have counts as wrong."""
    if not data.labels:
        model.in_own_terms(data)
    _name_unknown("words", set(data.vocabulary) - set(model.vocabulary))
    _name_unknown("answers", set(data.labels) - {*map(str.casefold, model.labels)})
    return np.char.lower(model.answer(data)) == np.char.lower(data.labels)[data.answers]


def report_lines(
    model: QuestionModel, probabilities: np.ndarray, titles: Sequence[str], texts: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return a line and an answer for each question, and name the texts' unknown words."""
    if model.vocabulary:
        _name_unknown("words", unknown_words(" ".join(texts), model.vocabulary))
    answers = likeliest(model.labels, probabilities)
    width = max(map(len, titles))
    return [f"{x:<{width}}  {answer}" for x, answer in zip(titles, answers, strict=True)], answers


def _name_unknown(what: str, names: Collection[str]) -> None:
    if names:
        more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
        console.print(
            f"The model does not know these {what}: {', '.join(sorted(names)[:20])}{more}"
        )
