"""Visual question answering, from a table of questions in words or an `.npz` file of vectors."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial import plots
from keras_spatial.datasets.arrays import read_vqa_arrays
from keras_spatial.datasets.image_files import files_in
from keras_spatial.datasets.images import read_image
from keras_spatial.datasets.sort_of_clevr_words import encode_question
from keras_spatial.datasets.vqa import VQABatches
from keras_spatial.datasets.vqa_tables import QuestionSet, read_vqa
from keras_spatial.datasets.words import RESERVED
from keras_spatial.tasks import questions as asking
from keras_spatial.tasks.checks import photos_in
from keras_spatial.tasks.results import Predictions, Scores, score_classes
from keras_spatial.tasks.splitting import (
    digests_of,
    file_digests,
    has_split,
    hold_out,
    print_notes,
    split_to_score,
)
from keras_spatial.tasks.task import TrainingData, labels_to_train, refuse_split
from keras_spatial.training import Settings
from keras_spatial.training.progress import predict_with_bar, track

_MOST_QUESTIONS = 40


class VisualQuestions(asking.QuestionTask):
    fitting = "pad"
    hub_tag = "visual-question-answering"

    def prepare(self, model: Any, x: Any, batch_size: int, image_size: Any = None) -> Any:
        if isinstance(x, dict) and "image" in x:
            size = model.image_size
            if images := files_in(x["image"]) or photos_in(x["image"], size):
                x = {**x, "image": np.array([read_image(image, size) for image in images])}
        return super().prepare(model, x, batch_size, image_size)

    def read(self, model: Any, path: Path, settings: Settings) -> TrainingData:
        settings.refuse("A model whose answers may depend on left and right", "flip")
        if not _is_table(model, path):
            return _read_arrays(model, path, settings)
        size = settings.image_size or model.image_size
        table, whole = read_vqa(path, size, shuffle=False, progress=track), QuestionSet(path)
        whole.splits.choose(None)
        print_notes(whole.notes.lines())
        if has_split(whole, "val") and "train" in whole.splits.names:
            parts = [table, read_vqa(path, size, split="val", shuffle=False, progress=track)]
        else:
            digests = np.array(file_digests(table.files))[table.picture_of_row]
            parts = [*map(table.subset, hold_out(digests.tolist()))]
        return asking.with_new_words(model, parts[0], parts[1], settings)

    def score(self, model: Any, path: Path, split: str | None) -> Scores:
        if _is_table(model, path):
            split = split_to_score(QuestionSet(path), split)
            return _score_table(
                model, read_vqa(path, model.image_size, split=split, progress=track)
            )
        refuse_split(path, split)
        data = read_vqa_arrays(path).relabelled(model.labels)
        wanted = model.image_size, model.question_length
        found = data.inputs["image"].shape[1:3], data.inputs["question"].shape[-1]
        if found != wanted:
            raise ValueError(
                "The model takes images of {} and questions of {} numbers. ".format(*wanted)
                + "{} has {} and {}.".format(path, *found)
            )
        return score_arrays(model, data.inputs, data.targets, model.labels)

    def predict(self, model: Any, inputs: Any, questions: Sequence[str] = ()) -> Predictions:
        if files := files_in(inputs):
            names, images = [*map(str, files)], self.prepare(model, {"image": files}, 0)["image"]
        else:
            batch = [inputs] if getattr(inputs, "ndim", 0) == 3 else inputs
            images = np.asarray(self.prepare(model, {"image": batch}, 0)["image"])
            names = [f"image {index + 1}" for index in range(len(images))]
        rows, asked = asking.each_with_each(range(len(images)), questions)
        return answer_each(model, images[rows], asked, [names[row] for row in rows])


def answer_each(
    model: Any, images: np.ndarray, questions: Sequence[str], names: Sequence[str]
) -> Predictions:
    """Answer one question about each image."""
    if model.vocabulary:
        asked = model.encode(questions)
        asking.name_unknown_words(model, questions)
    else:
        asked = np.array([_vector(text, model.question_length) for text in questions])
    inputs = {"image": images, "question": asked}
    results, lines, answers = asking.decoded(
        model, predict_with_bar(model, inputs), names, questions
    )
    return Predictions(
        results, lines, lambda: plots.relations(images, model.explain(inputs), questions, answers)
    )


def score_arrays(
    model: Any,
    inputs: dict[str, np.ndarray],
    answers: np.ndarray,
    labels: Sequence[str],
    groups: Sequence[str] | None = None,
    batch_size: int = 100,
) -> Scores:
    """Score one question on each image, or several. `groups` names the kind of each question."""
    probabilities = predict_with_bar(model, inputs, batch_size).reshape(answers.size, -1)

    def draw(rows: np.ndarray, titles: list[str]) -> Any:
        images = inputs["image"][np.unravel_index(rows, answers.shape)[0]]
        return plots.relations(images, None, [groups[i] if groups else "" for i in rows], titles)

    truth = [labels[index] for index in answers.ravel()]
    return score_classes(labels, probabilities, truth, draw, groups)


def _score_table(model: Any, table: VQABatches) -> Scores:
    """Give accuracies by question, or where there are many by its first two words."""
    probabilities, truth = asking.answered(model, table)
    questions = table.texts(table.tokens(np.arange(table.count)))

    def draw(rows: np.ndarray, titles: list[str]) -> Any:
        asked = table.asked(table.rows)
        images = table.inputs_of(np.array([np.argwhere(asked == x)[0, 0] for x in rows]))["image"]
        return plots.relations(images, None, [questions[row] for row in rows], titles)

    is_few = len(set(questions)) <= _MOST_QUESTIONS
    groups = questions if is_few else [" ".join([*x.split()[:2], "…"]) for x in questions]
    return score_classes(model.labels, probabilities, truth, draw, groups)


def _is_table(model: Any, path: Path) -> bool:
    if not model.vocabulary and path.suffix.lower() in (".csv", ".tsv", ".jsonl", ".xlsx"):
        raise ValueError(
            f"This model takes questions as vectors, in an .npz file. For {path}, use one that "
            "reads words."
        )
    return bool(model.vocabulary) and path.suffix.lower() != ".npz"


def _read_arrays(model: Any, path: Path, settings: Settings) -> TrainingData:
    settings.refuse("An .npz file, whose arrays keep their size,", "image_size")
    data = read_vqa_arrays(path)
    arguments = {
        "labels": labels_to_train(model, data.labels, settings),
        "image_size": list(data.inputs["image"].shape[1:3]),
        "question_length": data.inputs["question"].shape[-1],
        **({"vocabulary": None} if model.vocabulary == list(RESERVED) else {}),
    }
    training, validation = map(data.subset, hold_out(digests_of(data.inputs["image"])))
    return TrainingData(training, validation, arguments)


def _vector(question: str, length: int) -> np.ndarray:
    """Encode words, or read the numbers of a question that users encoded themselves."""
    numbers = re.split(r"[,\s]+", question.strip("[] "))
    is_encoded = all(re.fullmatch(r"-?\d+\.?\d*", number) for number in numbers)
    vector = np.array(numbers, "float32") if is_encoded else encode_question(question)
    if len(vector) != length:
        raise ValueError(
            f"This model's questions are {length} numbers, to be given with commas between "
            f"them. {question!r} makes {len(vector)}."
        )
    return vector
