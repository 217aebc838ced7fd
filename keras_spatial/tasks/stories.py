"""Question answering about stories, from files in bAbI's format."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial import plots
from keras_spatial.datasets.babi import StoryBatches, read_babi
from keras_spatial.datasets.text_files import read_lines
from keras_spatial.tasks import questions as asking
from keras_spatial.tasks.results import Predictions, Scores, score_classes
from keras_spatial.tasks.splitting import hold_out
from keras_spatial.tasks.task import TrainingData
from keras_spatial.training import Settings
from keras_spatial.training.progress import predict_with_bar
from keras_spatial.training.tracing import with_free_lengths


class Stories(asking.QuestionTask):
    settings = Settings(steps=1000, batch_size=64, learning_rate=2e-3)
    hub_tag = "question-answering"

    def for_keras(self, data: Any) -> Any:
        return with_free_lengths(data)

    def read(self, model: Any, path: Path, settings: Settings) -> TrainingData:
        settings.refuse("A model of stories", "image_size", "flip")
        data = read_babi(path, shuffle=False)
        training, validation = map(data.subset, hold_out([*map(str, data.stories)]))
        return asking.with_new_words(model, training, validation, settings)

    def score(self, model: Any, path: Path, split: str | None) -> Scores:
        data = read_babi(path, "valid" if split == "val" else split or "test")
        return score_stories(model, data)

    def predict(self, model: Any, inputs: Any, questions: Sequence[str] = ()) -> Predictions:
        files = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        stories = {str(file): _read_story(Path(file).expanduser()) for file in files}
        names, asked = asking.each_with_each([*map(str, files)], questions)
        return answer_each(model, [stories[name] for name in names], asked, names)


def score_stories(model: Any, data: StoryBatches) -> Scores:
    """Give accuracies by task, if the files' names tell it."""
    probabilities, truth = asking.answered(model, data)

    def draw(rows: np.ndarray, titles: list[str]) -> Any:
        told = data.inputs_of(rows)
        texts = [
            f"{'. '.join(data.texts(story))}. {question}? {title}"
            for story, question, title in zip(
                told["story"], data.texts(told["question"]), titles, strict=True
            )
        ]
        return plots.answers(probabilities[rows], model.labels, texts)

    tasks = [f"task {task:2}" for task in data.tasks] if data.tasks.any() else None
    return score_classes(model.labels, probabilities, truth, draw, tasks)


def answer_each(
    model: Any, stories: Sequence[str], questions: Sequence[str], names: Sequence[str]
) -> Predictions:
    """Answer one question about each story."""
    probabilities = predict_with_bar(model, model.inputs_for(stories, questions))
    texts = [f"{story} {question}" for story, question in zip(stories, questions, strict=True)]
    asking.name_unknown_words(model, texts)
    results, lines, _ = asking.decoded(model, probabilities, names, questions)
    return Predictions(results, lines, lambda: plots.answers(probabilities, model.labels, texts))


def _read_story(path: Path) -> str:
    lines = [line for _, line in read_lines(path)]
    if any("?\t" in line.replace(" ", "") for line in lines):
        raise ValueError(f"{path} has questions with answers, and is `data` for `evaluate`.")
    return "\n".join(re.sub(r"^\d+\.?\s+", "", line) for line in lines)  # less any numbering
