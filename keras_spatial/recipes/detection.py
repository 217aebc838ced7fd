"""What the recipes of detectors share: users' own boxes and pictures."""

from pathlib import Path

import keras
import numpy as np
from matplotlib.figure import Figure

from keras_spatial import datasets, plots, zoo
from keras_spatial.callbacks import MeanAveragePrecision, score_detector
from keras_spatial.datasets.boxes.batches import Batching, BoxBatches
from keras_spatial.datasets.boxes.box_sets import BoxSet
from keras_spatial.datasets.boxes.checking import Example
from keras_spatial.datasets.boxes.reading import suitable_size
from keras_spatial.files import PathLike
from keras_spatial.models.detection.faster_rcnn import FasterRCNN
from keras_spatial.recipes.progress import ProgressBar, console, track
from keras_spatial.recipes.recipe import Plan, PublicDataRecipe, Query, Report, Run, warmup_cosine
from keras_spatial.recipes.splitting import file_digests, hold_out

_STEPS = 2000
_BATCH_SIZE = 8
_LEARNING_RATE = 2e-3
_ZOOM = (0.8, 1.25)
_CONFIDENT = 0.5
_SAMPLES = 8


class DetectionRecipe(PublicDataRecipe):
    finds_boxes = True

    def own_plan(self, run: Run, path: Path) -> Plan:
        data = BoxSet(path)
        training, validation = _training_and_validation(data, path)
        _print_notes(data)
        size = run.image_size or suitable_size(training)
        labels = self.labels_for(run, data.labels)
        model = zoo.load(run.model, not run.from_scratch, labels=labels, image_size=size)
        steps = run.steps or _STEPS
        model.compile_default(warmup_cosine(_LEARNING_RATE, steps, 100))
        console.print(
            f"{len(training)} pictures to train on and {len(validation)} to validate, at "
            "{}×{}.".format(*size[::-1])
        )
        batches = BoxBatches(training, labels, Batching(size, scale=_ZOOM))
        held_out = BoxBatches(validation, labels, Batching(size))
        return Plan(
            model,
            lambda rng, _: batches.batch(rng.integers(len(training), size=_BATCH_SIZE), rng),
            steps,
            zoo.DataCredit(name=path.resolve().name),
            callbacks=[MeanAveragePrecision(held_out), _Samples(held_out, run.out)],
        )

    def own_scores(self, model: FasterRCNN, path: Path) -> dict[str, float]:
        boxes = BoxSet(path)
        split = next((name for name in ("test", "val") if boxes.has_targets(name)), "all")
        examples = boxes.examples(split, track)
        _print_notes(boxes)
        console.print(f"Scoring the split '{split}': {len(examples)} pictures.")
        return score_detector(model, BoxBatches(examples, model.labels, Batching(model.image_size)))

    def predict(self, model: FasterRCNN, query: Query) -> Report:
        query.refuse_questions()
        files = query.picture_files()
        with ProgressBar("Predicting") as bar:
            found = model.predict(
                files, _BATCH_SIZE, verbose=0, callbacks=[bar], image_size=query.image_size
            )
        found = confident(found, query.min_confidence)
        return Report(
            describe_boxes([*map(str, files)], found, model.labels),
            lambda: _draw(files, found, model.labels),
            lambda path: datasets.write_coco(path, files, found, model.labels),
        )


def confident(found: dict[str, np.ndarray], least: float | None = None) -> dict[str, np.ndarray]:
    """Mark the less confident boxes as padding."""
    is_kept = found["confidence"] >= (_CONFIDENT if least is None else least)
    return {**found, "labels": np.where(is_kept, found["labels"], -1)}


def describe_boxes(names: list[str], found: dict[str, np.ndarray], labels: list[str]) -> list[str]:
    """Return a line for each box: the picture, class, confidence and corners."""
    lines = []
    for row, name in enumerate(names):
        lines += [
            f"{name}  {labels[found['labels'][row, i]]}  {found['confidence'][row, i]:.0%}  "
            + " ".join(f"{corner:.1f}" for corner in found["boxes"][row, i])
            for i in np.flatnonzero(found["labels"][row] >= 0)
        ] or [f"{name}  nothing found"]
    return lines


def _training_and_validation(data: BoxSet, path: Path) -> tuple[list[Example], list[Example]]:
    """Use the data's own validation split, less any pictures that training sees, or make one."""
    if data.splits.names == ["all", "test"]:
        raise ValueError(f"{path} has only a test split, and none to train on.")
    training = data.examples(None, track)
    digests = file_digests(example.file for example in training)
    if data.has_targets("train") and data.has_targets("val"):
        others, seen = data.examples("val", track), set(digests)
        pairs = zip(others, file_digests(example.file for example in others), strict=True)
        unseen = [example for example, digest in pairs if digest not in seen]
        if any(example.names for example in unseen):
            return training, unseen
    # The tenth is drawn from the pictures with boxes, since mAP needs some.
    with_boxes = [digest for x, digest in zip(training, digests, strict=True) if x.names]
    held_out = {with_boxes[row] for row in hold_out(with_boxes, path)[1]}
    groups: tuple[list[Example], list[Example]] = [], []
    for example, digest in zip(training, digests, strict=True):
        groups[digest in held_out].append(example)
    return groups


def _print_notes(data: BoxSet) -> None:
    for note in data.notes.lines():
        console.print(note)


def _draw(files: list[Path], found: dict[str, np.ndarray], labels: list[str]) -> Figure:
    images = [datasets.read_image(file) for file in files]
    return plots.boxes(
        images, found, labels, min_confidence=0, titles=[file.name for file in files]
    )


class _Samples(keras.callbacks.Callback):
    """Draws the predictions on a few validation pictures as `samples.png`."""

    def __init__(self, data: BoxBatches, folder: PathLike) -> None:
        super().__init__()
        self.files, self.path = data.files[:_SAMPLES], Path(folder, "samples.png")

    def on_train_end(self, logs: object = None) -> None:
        found = confident(self.model.predict(self.files, verbose=0))
        plots.save(_draw(self.files, found, self.model.labels), self.path)
