"""What the recipes of image classifiers share: users' own class folders and pictures."""

from pathlib import Path

import numpy as np

from keras_spatial import datasets, plots, zoo
from keras_spatial.datasets.image_folders import ImageBatches
from keras_spatial.models.cgc_resnet import Classifier
from keras_spatial.recipes.progress import predict_with_bar, track
from keras_spatial.recipes.recipe import Plan, PublicDataRecipe, Query, Report, Run, warmup_cosine
from keras_spatial.recipes.scores import likeliest
from keras_spatial.recipes.splitting import split_rows

_STEPS = 500
_BATCH_SIZE = 32
_LEARNING_RATE = 1e-3


class ClassificationRecipe(PublicDataRecipe):
    def own_plan(self, run: Run, path: Path) -> Plan:
        size = run.image_size or zoo.load(run.model, pretrained=False).image_size
        data = _read_classes(path, size)
        labels = self.labels_for(run, data.labels)
        model = zoo.load(run.model, not run.from_scratch, labels=labels, image_size=size)
        steps = run.steps or _STEPS
        model.compile_default(warmup_cosine(_LEARNING_RATE, steps, 50))
        data, (training, held_out) = data.relabelled(labels), split_rows(data.images, path)

        def batch(rng: np.random.Generator, _: int) -> tuple[np.ndarray, np.ndarray]:
            images, classes = data.examples(rng.choice(training, _BATCH_SIZE))
            return shifted(images, min(size) // 16, rng), classes

        credit = zoo.DataCredit(name=path.resolve().name)
        return Plan(model, batch, steps, credit, data.examples(held_out))

    def own_scores(self, model: Classifier, path: Path) -> dict[str, float]:
        data = _read_classes(path, model.image_size).relabelled(model.labels)
        return accuracy(model, data, data.classes)

    def predict(self, model: Classifier, query: Query) -> Report:
        query.refuse_questions()
        files = query.picture_files()
        size = query.image_size or model.image_size
        images = np.array([datasets.read_image(x, size, crop=True) for x in files])
        answers = name_classes(model, images)
        lines = [f"{file}  {answer}" for file, answer in zip(files, answers, strict=True)]
        return Report(lines, lambda: plots.image_grid(images, titles=answers))


def accuracy(model: Classifier, images: object, classes: object) -> dict[str, float]:
    return {"accuracy": float((predict_with_bar(model, images).argmax(-1) == classes).mean())}


def name_classes(model: Classifier, images: np.ndarray) -> list[str]:
    return likeliest(model.labels, predict_with_bar(model, images))


def shifted(images: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Move each image by up to `most` pixels, and mirror its edge into the gap."""
    height, width = images.shape[1:3]
    padded = np.pad(images, [(0, 0), (most, most), (most, most), (0, 0)], "reflect")
    corners = rng.integers(2 * most + 1, size=(len(images), 2))
    return np.stack([padded[i, y : y + height, x : x + width] for i, (y, x) in enumerate(corners)])


def _read_classes(path: Path, size: tuple[int, int]) -> ImageBatches:
    data = datasets.read_images(path, size, shuffle=False, progress=track)
    if not data.labels:
        raise ValueError(f"Every picture in {path} must be in a folder named after its class.")
    if splits := {"val", "valid", "test"} & {*map(str.lower, data.labels)}:  # a train is a thing
        raise ValueError(
            f"{path} has a folder '{min(splits)}', which looks like a split and not a class. "
            "Give the folder that holds the class folders."
        )
    return data
