"""The generated data sets as TFDS builders. Importing this module lets `tfds.load` find them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from keras_spatial.datasets import not_so_clevr_squares as squares
from keras_spatial.datasets import sort_of_clevr_scenes as scenes
from keras_spatial.datasets import two_shapes_scenes as shapes
from keras_spatial.datasets.mnist_scenes import scattered_mnist
from keras_spatial.datasets.sort_of_clevr_words import QUESTION_TEXTS
from keras_spatial.extras import import_extra

if TYPE_CHECKING:
    import tensorflow_datasets as tfds
else:
    tfds = import_extra("tensorflow_datasets")

Examples: TypeAlias = Iterator[dict[str, Any]]

_RELATION_NETWORKS = "https://arxiv.org/abs/1706.01427"
_COORDCONV = "https://arxiv.org/abs/1807.03247"
_SEEDS = {"train": 0, "validation": 1, "test": 2}


class _Generated(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Keeps the generator's order. A subclass's docstring is its description."""

    VERSION = tfds.core.Version("1.0.0")

    def _described(self, homepage: str, features: dict[str, Any], **more: Any) -> Any:
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            homepage=homepage,
            disable_shuffling=True,
            **more,
        )

    def _generate_examples(self, examples: Iterable[dict[str, Any]]) -> Any:
        return enumerate(examples)


class _Sampled(_Generated, skip_registration=True):  # type: ignore[call-arg]
    """Draws each split from a seed of its own."""

    SIZES: ClassVar[dict[str, int]]

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        return {
            split: self._generate_examples(self._draw(split, count, _SEEDS[split]))
            for split, count in self.SIZES.items()
        }

    def _draw(self, split: str, count: int, seed: int) -> Examples:
        raise NotImplementedError


class SortOfClevr(_Sampled):
    """Scenes of six coloured shapes, each with all 36 questions."""

    SIZES: ClassVar = {"train": 9800, "validation": 500, "test": 5000}
    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name="bits", description="Each question is 11 bits."),
        tfds.core.BuilderConfig(name="words", description="Questions in words, as in `clevr`."),
    ]

    def _info(self) -> Any:
        image = {"image": _rgb(scenes.SIZE)}
        if self.builder_config.name == "words":
            pair = {"question": tfds.features.Text(), "answer": tfds.features.Text()}
            features = {**image, "question_answer": tfds.features.Sequence(pair)}
            return self._described(_RELATION_NETWORKS, features)
        answer = tfds.features.ClassLabel(names=scenes.ANSWERS)
        features = {
            **image,
            "question": _floats(*scenes.QUESTIONS.shape),
            "answer": tfds.features.Sequence(answer, len(scenes.QUESTIONS)),
        }
        keys = {"image": "image", "question": "question"}, "answer"
        return self._described(_RELATION_NETWORKS, features, supervised_keys=keys)

    def _draw(self, split: str, count: int, seed: int) -> Examples:
        inputs, answers = scenes.sort_of_clevr(count, seed=seed, all_questions=True)
        for example in _rows({**inputs, "answer": answers}):
            if self.builder_config.name == "words":
                words = [scenes.ANSWERS[index] for index in example["answer"]]
                pairs = {"question": list(QUESTION_TEXTS), "answer": words}
                example = {"image": example["image"], "question_answer": pairs}
            yield example


class NotSoClevr(_Generated):
    """Every 9×9 square that fits on a 64×64 canvas, as a position, a pixel and two maps."""

    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name="quadrant", description="Tests on the bottom right."),
        tfds.core.BuilderConfig(name="uniform", description="Tests on a random fifth."),
    ]

    def _info(self) -> Any:
        maps = {key: _floats(squares.SIZE, squares.SIZE, 1) for key in ("onehot", "image")}
        features = {"centre": _floats(2), "pixel": np.int32, **maps}
        return self._described(_COORDCONV, features, supervised_keys=("centre", "pixel"))

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        parts = zip(("train", "test"), squares.not_so_clevr(self.builder_config.name), strict=True)
        return {split: self._generate_examples(_rows(part)) for split, part in parts}


class TwoShapes(_Sampled):
    """One red and one blue shape on black."""

    SIZES: ClassVar = {"train": 10_000, "test": 2000}

    def _info(self) -> Any:
        return self._described(_COORDCONV, {"image": _rgb(shapes.SIZE)})

    def _draw(self, split: str, count: int, seed: int) -> Examples:
        yield from _rows({"image": shapes.two_shapes(count, seed=seed)})


class ScatteredMnist(_Sampled):
    """Up to five MNIST digits (LeCun, Cortes and Burges) on a canvas, with boxes as in `voc`."""

    SIZES: ClassVar = {"train": 10_000, "validation": 1000, "test": 3000}
    _SIDE = 64

    def _info(self) -> Any:
        digit = {
            "bbox": tfds.features.BBoxFeature(),
            "label": tfds.features.ClassLabel(num_classes=10),
        }
        features = {"image": _rgb(self._SIDE), "objects": tfds.features.Sequence(digit)}
        return self._described(_COORDCONV, features, license="CC BY-SA 3.0")

    def _draw(self, split: str, count: int, seed: int) -> Examples:
        images, targets = scattered_mnist(count, split, seed=seed, image_size=self._SIDE)
        for image, boxes, labels in zip(images, targets["boxes"], targets["labels"], strict=True):
            objects = [
                {"bbox": tfds.features.BBox(y1, x1, y2, x2), "label": label}
                for (x1, y1, x2, y2), label in zip(
                    (boxes / self._SIDE).tolist(), labels, strict=True
                )
                if label >= 0
            ]
            yield {"image": image, "objects": objects}


def _rgb(side: int) -> Any:
    return tfds.features.Image(shape=(side, side, 3), encoding_format="png")


def _floats(*shape: int) -> Any:
    return tfds.features.Tensor(shape=shape, dtype=np.float32, encoding="zlib")


def _rows(columns: Mapping[str, np.ndarray]) -> Examples:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
