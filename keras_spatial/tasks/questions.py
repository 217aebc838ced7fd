"""What the two tasks of question answering share: words and answers that a model may not know."""

from collections.abc import Collection, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from keras_spatial.datasets.class_names import matches
from keras_spatial.datasets.questions import QuestionBatches
from keras_spatial.datasets.reader import Reader
from keras_spatial.datasets.words import RESERVED
from keras_spatial.tasks.results import in_words, likeliest
from keras_spatial.tasks.task import Task, TrainingData
from keras_spatial.training import Settings
from keras_spatial.training.progress import console, predict_with_bar

_MAX_ANSWERS = 10_000


class QuestionTask(Task):
    settings = Settings(steps=1000, batch_size=32, learning_rate=2e-3)
    placeholders = MappingProxyType({"vocabulary": []})

    def prepare(self, model: Any, x: Any, batch_size: int, image_size: Any = None) -> Any:
        x = super().prepare(model, x, batch_size, image_size)
        return model.in_own_words(x) if isinstance(x, QuestionBatches) else x

    def recode(self, model: Any, data: Reader) -> Reader:
        if isinstance(data, QuestionBatches):
            _need_answers(data)
            model.warn_of_unknown(data.vocabulary[len(RESERVED) :])
            data = model.in_own_words(data)
        return super().recode(model, data)

    def target_shape(self, inputs: Any) -> tuple[int, ...]:
        return inputs["question"].shape[:-1]


def with_new_words(
    model: Any, training: QuestionBatches, validation: QuestionBatches, settings: Settings
) -> TrainingData:
    """Return data whose arguments add its words and answers to the model's."""
    _need_answers(training)
    arguments = model.arguments_for(training, validation)
    if settings.from_scratch:
        arguments["labels"] = sorted({*training.labels, *validation.labels})
    return TrainingData(training, validation, arguments)


def answered(model: Any, data: QuestionBatches) -> tuple[np.ndarray, list[str]]:
    """Return each question's probabilities, and its true answer as the model spells it."""
    _need_answers(data)
    known = matches(model.labels, data.labels)
    _name_unknown("words", model.unknown_words(data.vocabulary[len(RESERVED) :]))
    _name_unknown("answers", set(data.labels) - set(known))
    spelled = [model.labels[known[x]] if x in known else x for x in data.labels]
    return predict_with_bar(model, data), [spelled[x] for x in np.asarray(data.answers)]


def each_with_each(subjects: Sequence[Any], questions: Any) -> tuple[list[Any], list[str]]:
    """Return two lists, which pair every subject with every question."""
    questions = [questions] if isinstance(questions, str) else list(questions)
    if not questions:
        raise ValueError('Give `questions`, such as "What shape is the red object?"')
    if len(subjects) * len(questions) > _MAX_ANSWERS:
        raise ValueError(f"One call gives at most {_MAX_ANSWERS:,} answers. Use `model.answer`.")
    return [x for x in subjects for _ in questions], questions * len(subjects)


def decoded(
    model: Any, probabilities: np.ndarray, files: Sequence[str], questions: Sequence[str]
) -> tuple[list[dict[str, Any]], list[str], list[str]]:
    """Return the results, a line for each, and each answer in words."""
    best = likeliest(model.labels, probabilities)
    results = [
        {"file": file, "question": question, "answer": answer, "confidence": confidence}
        for file, question, (answer, confidence) in zip(files, questions, best, strict=True)
    ]
    form = "{file}: {question}" if len(set(files)) > 1 else "{question}"
    titles, answers = [form.format(**x) for x in results], [in_words(*x) for x in best]
    width = max(map(len, titles))
    return results, [f"{x:<{width}}  {y}" for x, y in zip(titles, answers, strict=True)], answers


def name_unknown_words(model: Any, texts: Sequence[str]) -> None:
    _name_unknown("words", model.unknown_words(texts))


def _need_answers(data: QuestionBatches) -> None:
    if not data.labels:
        raise ValueError(
            "This data has no answers to learn or score. Give it some, as a table's `answer` "
            "column does, or ask for them with `model.answer(data)`."
        )


def _name_unknown(what: str, names: Collection[str]) -> None:
    if names:
        more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
        console.print(
            f"The model does not know these {what}: {', '.join(sorted(names)[:20])}{more}"
        )
