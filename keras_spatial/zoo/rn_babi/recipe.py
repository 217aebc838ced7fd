"""`keras-spatial train rn_babi`. README.md has the hardware, the time and the scores."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial import datasets, plots, zoo
from keras_spatial.datasets.babi import StoryBatches, task_files
from keras_spatial.datasets.public import BABI
from keras_spatial.datasets.text_files import read_lines
from keras_spatial.models.relation_text_qa import RelationTextQA
from keras_spatial.recipes import Plan, Query, Recipe, Report, Run, warmup_cosine
from keras_spatial.recipes.questions import (
    compile_with_muon,
    fine_tuning_plan,
    report_lines,
    word_accuracy,
)
from keras_spatial.zoo.rn_babi.swaps import Swaps

STEPS, BATCH_SIZE, LEARNING_RATE = 14_000, 192, 3e-3
HELD_OUT = 20  # one story in so many is for validation
EMPHASIS = {
    2: 1.5,
    3: 2,
    16: 3,
    17: 4,
    18: 2,
    19: 4,
}  # how much more often the hard tasks are drawn
LONGEST = 144  # sentences in a training story
PASS_MARK = 0.95
DATA = zoo.DataCredit(name="bAbI v1.2 (Weston et al.), the English 10k set", terms="CC BY 3.0")
DEMO = {
    "Where is the milk?": "Mary got the milk. John went to the garden. Mary moved to the office.",
    "How many objects is John carrying?": "John took the apple. John grabbed the milk there.",
    "How do you go from the kitchen to the garden?": (
        "The office is north of the kitchen. The garden is east of the office."
    ),
    "What is Emily afraid of?": "Cats are afraid of wolves. Emily is a cat. Winona is a mouse.",
}


class Babi(Recipe):
    def plan(self, run: Run) -> Plan:
        if run.data is None:
            return self.plan_for(zoo.load(run.model, pretrained=False), run)
        data = datasets.read_babi(run.data)
        return fine_tuning_plan(run, data, [*map(str, data.stories)])

    def plan_for(self, model: Any, run: Run) -> Plan:
        steps = run.steps or STEPS
        compile_with_muon(model, warmup_cosine(LEARNING_RATE, steps, 300))
        data = read_all("train").recoded(model.vocabulary, model.question_length)
        data, swaps = data.relabelled(model.labels), Swaps(model.vocabulary, model.labels)
        is_held_out = np.unique(data.stories, return_inverse=True)[1] % HELD_OUT == 0
        emphasis = np.array([EMPHASIS.get(task, 1) for task in data.tasks])
        weights = emphasis / np.bincount(data.tasks)[data.tasks] * ~is_held_out
        groups = [x for x in data.groups() if data.inputs_of(x[:1])["story"].shape[1] <= LONGEST]
        shares = np.array([weights[rows].sum() for rows in groups])
        limits = [np.cumsum(weights[rows]) for rows in groups]

        def batch(rng: np.random.Generator, _: int) -> Any:
            group = rng.choice(len(groups), p=shares / shares.sum())
            drawn = np.searchsorted(limits[group], rng.random(BATCH_SIZE) * limits[group][-1])
            rows = groups[group][drawn]
            inputs, answers = data.examples(rows)
            return swaps.apply(inputs, answers, data.tasks[rows], rng)

        return Plan(model, batch, steps, DATA, data.subset(np.flatnonzero(is_held_out)))

    def evaluate(self, model: RelationTextQA, data: Path | None = None) -> dict[str, float]:
        if data is not None:
            return {
                "accuracy": float(word_accuracy(model, datasets.read_babi(data, "test")).mean())
            }
        test = read_all("test")
        return by_task(word_accuracy(model, test), test.tasks)

    def demo(self, model: RelationTextQA, seed: int = 0) -> Report:
        return _report(model, list(DEMO.values()), list(DEMO), show_stories=True)

    def predict(self, model: RelationTextQA, query: Query) -> Report:
        texts = [_read_story(Path(file).expanduser()) for file in query.inputs]
        return _report(model, *query.each_with_each_question(texts))

    def golden_inputs(self) -> dict[str, np.ndarray]:
        model: Any = zoo.load("rn_babi", pretrained=False)
        return model.inputs_for(list(DEMO.values()), list(DEMO))


def _read_story(path: Path) -> str:
    lines = [line for _, line in read_lines(path)]
    if any("?\t" in line.replace(" ", "") for line in lines):
        raise ValueError(f"{path} has questions with answers, and is for `evaluate --data`.")
    return "\n".join(re.sub(r"^\d+\.?\s+", "", line) for line in lines)  # less any numbering


def read_all(split: str) -> StoryBatches:
    """The 10k set. A task whose file a copy lacks is taken from the 1k set."""
    root = BABI.find()
    files = {**task_files(root / "en", split), **task_files(root / "en-10k", split)}
    return datasets.read_babi(list(files.values()), batch_size=BATCH_SIZE, shuffle=False)


def by_task(right: np.ndarray, tasks: np.ndarray) -> dict[str, float]:
    scores = {f"task_{task}": float(right[tasks == task].mean()) for task in np.unique(tasks)}
    passed = sum(score > PASS_MARK for score in scores.values())
    return {"tasks_passed": passed, "accuracy": float(np.mean([*scores.values()])), **scores}


def _report(
    model: RelationTextQA, stories: list[str], questions: list[str], show_stories: bool = False
) -> Report:
    probabilities = model.predict(model.inputs_for(stories, questions), verbose=0)
    asked = [f"{x} {y}" for x, y in zip(stories, questions, strict=True)]
    lines, _ = report_lines(model, probabilities, asked if show_stories else questions, asked)
    return Report(lines, lambda: plots.answers(probabilities, model.labels, asked))


RECIPE = Babi()
