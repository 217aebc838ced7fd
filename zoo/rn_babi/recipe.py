"""`keras-spatial train rn_babi`. README.md has the hardware, the time and the scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.datasets.babi import StoryBatches, read_babi, task_files
from keras_spatial.datasets.public import BABI
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.tasks.stories import answer_each, score_stories
from keras_spatial.training import Settings, Stage, compile_with_muon
from keras_spatial_zoo.rn_babi.swaps import Swaps

SETTINGS = Settings(steps=14_000, batch_size=192, learning_rate=3e-3, warmup_steps=300)
HELD_OUT = 20  # one story in so many is for validation
EMPHASIS = {2: 1.5, 3: 2, 16: 3, 17: 4, 18: 2, 19: 4}  # how much more often these tasks are drawn
LONGEST = 144  # sentences in a training story
PASS_MARK = 0.95
DEMO = {
    "Where is the milk?": "Mary got the milk. John went to the garden. Mary moved to the office.",
    "How many objects is John carrying?": "John took the apple. John grabbed the milk there.",
    "How do you go from the kitchen to the garden?": (
        "The office is north of the kitchen. The garden is east of the office."
    ),
    "What is Emily afraid of?": "Cats are afraid of wolves. Emily is a cat. Winona is a mouse.",
}


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    data = model.task.recode(model, _read_all("train"))
    swaps = Swaps(model.vocabulary, model.labels)
    is_held_out = np.unique(data.stories, return_inverse=True)[1] % HELD_OUT == 0
    emphasis = np.array([EMPHASIS.get(task, 1) for task in data.tasks])
    weights = emphasis / np.bincount(data.tasks)[data.tasks] * ~is_held_out
    groups = [x for x in data.groups() if data.inputs_of(x[:1])["story"].shape[1] <= LONGEST]
    shares = np.array([weights[rows].sum() for rows in groups])
    limits = [np.cumsum(weights[rows]) for rows in groups]

    def batch(rng: np.random.Generator, _: int) -> Any:
        group = rng.choice(len(groups), p=shares / shares.sum())
        drawn = rng.random(settings.batch_size) * limits[group][-1]
        rows = groups[group][np.searchsorted(limits[group], drawn)]
        inputs, answers = data.examples(rows)
        return swaps.apply(inputs, answers, data.tasks[rows], rng)

    compile_with_muon(model, settings.schedule())
    yield Stage(model, batch, settings.steps, data.subset(np.flatnonzero(is_held_out)))


def score(model: Any, _: Path | None) -> Scores:
    scores = score_stories(model, _read_all("test"))
    tasks = {"_".join(name.split()): x["accuracy"] for name, x in scores.by_class.items()}
    scores.clear()
    scores["tasks_passed"] = sum(accuracy > PASS_MARK for accuracy in tasks.values())
    scores.update(accuracy=float(np.mean([*tasks.values()])), **tasks)
    return scores


def demo(model: Any, _: int) -> Predictions:
    return answer_each(model, list(DEMO.values()), list(DEMO), names=list(DEMO.values()))


def golden_inputs(model: Any) -> dict[str, np.ndarray]:
    return model.inputs_for(list(DEMO.values()), list(DEMO))


def _read_all(split: str) -> StoryBatches:
    """The 10k set. A task whose file a copy lacks is taken from the 1k set."""
    root = BABI.find()
    files = {**task_files(root / "en", split), **task_files(root / "en-10k", split)}
    return read_babi(list(files.values()), batch_size=SETTINGS.batch_size, shuffle=False)


RECIPE = Recipe(SETTINGS, stages, score, demo, golden_inputs)
