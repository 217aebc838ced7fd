"""What the recipes of `relation_vqa` models share: users' own data and questions."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_spatial import datasets, models, plots, zoo
from keras_spatial.datasets.arrays import read_vqa_arrays
from keras_spatial.models.relation_vqa import RelationVQA
from keras_spatial.recipes.progress import predict_with_bar
from keras_spatial.recipes.recipe import Plan, Query, Recipe, Report, Run
from keras_spatial.recipes.splitting import split_rows

_FINE_TUNING_STEPS = 1000
_BATCH_SIZE = 32
_MAX_ANSWERS = 10_000  # pictures times questions in one `predict`


class VQARecipe(Recipe):
    """Subclasses supply the usual data, and how a question in words is encoded."""

    @abstractmethod
    def usual_plan(self, run: Run) -> Plan: ...

    @abstractmethod
    def usual_scores(self, model: RelationVQA) -> dict[str, float]: ...

    @abstractmethod
    def encode(self, question: str) -> np.ndarray: ...

    def plan(self, run: Run) -> Plan:
        if run.data is None:
            return self.usual_plan(run)
        data = read_vqa_arrays(run.data)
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
            run.steps or _FINE_TUNING_STEPS,
            zoo.DataCredit(name=run.data.name),
            data.examples(validation),
        )

    def evaluate(self, model: RelationVQA, data: Path | None = None) -> dict[str, float]:
        if data is None:
            return self.usual_scores(model)
        inputs, answers = read_vqa_arrays(data).relabelled(model.labels).examples(slice(None))
        wanted = model.input["image"].shape[1:], model.input["question"].shape[-1]
        found = inputs["image"].shape[1:], inputs["question"].shape[-1]
        if found != wanted:
            raise ValueError(
                "The model takes pictures of {} and questions of {} numbers. ".format(*wanted)
                + "{} has {} and {}.".format(data, *found)
            )
        return {"accuracy": float((predict_with_bar(model, inputs).argmax(-1) == answers).mean())}

    def predict(self, model: RelationVQA, query: Query) -> Report:
        files, questions = query.inputs, query.questions
        if not questions:
            raise ValueError('Ask a question, such as --question "What shape is the red object?"')
        if len(files) * len(questions) > _MAX_ANSWERS:
            raise ValueError(f"One command gives at most {_MAX_ANSWERS:,} answers. Use Python.")
        vectors = [self._vector(text, model.input["question"].shape[-1]) for text in questions]
        images = [datasets.read_image(file, model.input["image"].shape[1:3]) for file in files]
        inputs = {
            "image": np.repeat(images, len(questions), axis=0),
            "question": np.tile(vectors, (len(files), 1)),
        }
        texts = [f"{file}: {text}" for file in files for text in questions]
        return report_answers(model, inputs, texts if len(files) > 1 else questions)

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


def report_answers(
    model: RelationVQA,
    inputs: dict[str, np.ndarray],
    questions: Sequence[str],
    truths: Sequence[str] | None = None,
) -> Report:
    """Answer one question per picture, in words."""
    answers = [
        f"{model.labels[row.argmax()]} ({row.max():.0%})" for row in predict_with_bar(model, inputs)
    ]
    width = max(map(len, questions))
    lines = [f"{text:<{width}}  {answer}" for text, answer in zip(questions, answers, strict=True)]
    if truths:
        lines = [f"{line:<{width + 16}} truth: {x}" for line, x in zip(lines, truths, strict=True)]
    return Report(
        lines,
        lambda: plots.relations(
            inputs["image"], models.explain_relations(model, inputs), questions, answers
        ),
    )
