"""What the recipes of `relation_vqa` models share: users' own data and questions."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from keras_spatial import datasets, models, plots, zoo
from keras_spatial.datasets.arrays import VQAArrays, read_vqa_arrays
from keras_spatial.models.relation_vqa import RelationVQA
from keras_spatial.recipes.progress import predict_with_bar, track
from keras_spatial.recipes.questions import (
    FINE_TUNING_STEPS,
    fine_tuning_plan,
    report_lines,
    word_accuracy,
)
from keras_spatial.recipes.recipe import Plan, Query, Recipe, Report, Run
from keras_spatial.recipes.splitting import file_digests, split_rows

_BATCH_SIZE = 32


class VQARecipe(Recipe):
    """Subclasses supply the usual data, and how a question in words is encoded."""

    takes_image_size = True

    @abstractmethod
    def usual_plan(self, run: Run) -> Plan: ...

    @abstractmethod
    def usual_scores(self, model: RelationVQA) -> dict[str, float]: ...

    @abstractmethod
    def encode(self, question: str) -> np.ndarray: ...

    def plan(self, run: Run) -> Plan:
        arguments = zoo.info(run.model).arguments
        if run.image_size and not (run.data and _is_table(run.data, arguments)):
            raise ValueError("--image-size is for a table of your own --data.")
        if run.data is None:
            return self.usual_plan(run)
        if _is_table(run.data, arguments):
            size = run.image_size or arguments["image_size"]
            table = datasets.read_vqa(run.data, size, progress=track)
            digests = np.array(file_digests(table.files))
            return fine_tuning_plan(run, table, digests[table.picture_of_row].tolist())
        data = _read_arrays(run.data)
        known = zoo.info(run.model).labels
        if set(data.labels) <= set(known):
            data = data.relabelled(known)
        model = zoo.load(
            run.model,
            pretrained=not run.from_scratch,
            labels=data.labels,
            image_size=data.image.shape[1:3],
            question_length=data.question.shape[-1],
        )
        training, validation = split_rows(data.image, run.data)
        return Plan(
            model,
            lambda rng, _: data.examples(rng.choice(training, _BATCH_SIZE)),
            run.steps or FINE_TUNING_STEPS,
            zoo.DataCredit(name=run.data.name),
            data.examples(validation),
        )

    def evaluate(self, model: RelationVQA, data: Path | None = None) -> dict[str, float]:
        if data is None:
            return self.usual_scores(model)
        if _is_table(data, model.blueprint.arguments):
            table = datasets.read_vqa(data, model.image_size, progress=track)
            return {"accuracy": float(word_accuracy(model, table).mean())}
        inputs, answers = _read_arrays(data).relabelled(model.labels).examples(slice(None))
        wanted = model.input["image"].shape[1:], model.input["question"].shape[-1]
        found = inputs["image"].shape[1:], inputs["question"].shape[-1]
        if found != wanted:
            raise ValueError(
                "The model takes pictures of {} and questions of {} numbers. ".format(*wanted)
                + "{} has {} and {}.".format(data, *found)
            )
        return {"accuracy": float((predict_with_bar(model, inputs).argmax(-1) == answers).mean())}

    def predict(self, model: RelationVQA, query: Query) -> Report:
        if query.image_size:
            raise ValueError(f"This model takes no --image-size: its own is {model.image_size}.")
        files, questions = query.each_with_each_question(query.inputs)
        asked = self.encoded(model, questions)
        images = {file: datasets.read_image(file, model.image_size) for file in query.inputs}
        inputs = {"image": np.array([images[file] for file in files]), "question": asked}
        named = [f"{file}: {text}" for file, text in zip(files, questions, strict=True)]
        return report_answers(model, inputs, questions, named if len(images) > 1 else questions)

    def encoded(self, model: RelationVQA, questions: Sequence[str]) -> np.ndarray:
        if model.vocabulary:
            return model.encode(questions)
        return np.array([self._vector(text, model.question_length) for text in questions])

    def _vector(self, question: str, length: int) -> np.ndarray:
        """Encode words, or read the numbers of a question that users encoded themselves."""
        numbers = re.split(r"[,\s]+", question.strip("[] "))
        if all(re.fullmatch(r"-?\d+\.?\d*", number) for number in numbers):
            vector = np.array(numbers, "float32")
        else:
            vector = self.encode(question)
        if len(vector) != length:
            raise ValueError(
                f"This model's questions are {length} numbers, to be given with commas between "
                f"them. {question!r} makes {len(vector)}."
            )
        return vector


def _read_arrays(path: Path) -> VQAArrays:
    if path.suffix.lower() in (".csv", ".tsv", ".jsonl"):
        raise ValueError(f"This model takes an .npz file. For {path}, use rn_sortofclevr_text.")
    return read_vqa_arrays(path)


def _is_table(data: Path, arguments: dict[str, Any]) -> bool:
    """Only a model that reads words takes one."""
    return bool(arguments.get("vocabulary")) and data.suffix.lower() != ".npz"


def report_answers(
    model: RelationVQA,
    inputs: dict[str, np.ndarray],
    questions: Sequence[str],
    titles: Sequence[str],
) -> Report:
    """Answer one question per picture, in words."""
    lines, answers = report_lines(model, predict_with_bar(model, inputs), titles, questions)

    def draw() -> Figure:
        has_subject = model.blueprint.arguments.get("design") != "paper"
        explanation = models.explain_relations(model, inputs) if has_subject else None
        return plots.relations(inputs["image"], explanation, titles, answers)

    return Report(lines, draw)
