"""How the detectors that `faster_rcnn` builds run and train."""

from typing import Any

import keras
from keras import ops

from keras_spatial.common import HEAD_PREFIX, Tensor, serializable
from keras_spatial.datasets.boxes.targets import with_labels
from keras_spatial.models.detection import losses
from keras_spatial.models.detection.anchors import Anchors
from keras_spatial.models.detection.stages import per_anchor
from keras_spatial.models.frozen import FrozenBackbone
from keras_spatial.models.image_model import ImageModel, first_nested
from keras_spatial.ops.pixels import as_floats
from keras_spatial.training.feature_cache import images_in, is_cached

Parts = dict[str, Any]
"""A detector's layers by name. The builder uses them before there is a model to ask."""


@serializable
class FasterRCNN(ImageModel):
    """What `faster_rcnn` returns. With `training=True` it stops after the first stage, because the
    second one then depends on the true boxes, which only `compute_loss` has."""

    box_layer = f"{HEAD_PREFIX}_boxes"
    proposal_losses = staticmethod(losses.proposal_losses)

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)
        self.track(*losses.LOSS_NAMES)

    @property
    def backbone(self) -> keras.Model:
        return first_nested(self.get_layer("first_stage"))

    @property
    def anchors(self) -> Anchors:
        return self.get_layer(f"{HEAD_PREFIX}_anchors")

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        self.compile(keras.optimizers.AdamW(learning_rate, weight_decay=0.05, global_clipnorm=5.0))

    @classmethod
    def detect(cls, parts: Parts, image: Tensor, first: Any) -> dict[str, Tensor]:
        """Go on from the first stage's outputs."""
        proposals, valid = cls.propose(parts, image, first)
        return parts["detections"](image, proposals, valid, *cls.judge(parts, first, proposals))

    @classmethod
    def propose(cls, parts: Parts, image: Tensor, first: Any) -> tuple[Tensor, Tensor]:
        anchors = parts[f"{HEAD_PREFIX}_anchors"](first["maps"])
        return parts["proposals"](image, first["objectness"], first["offsets"], anchors)

    @classmethod
    def judge(cls, parts: Parts, first: Any, proposals: Tensor) -> tuple[Tensor, Tensor]:
        """Return the second stage's logits and offsets."""
        hidden = parts["second_stage"](parts["regions"](first["maps"], proposals))
        return parts[f"{HEAD_PREFIX}_classes"](hidden), parts[cls.box_layer](hidden)

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if training:
            return self._first_stage(inputs, training)
        if is_cached(inputs):
            return self.detect(self._parts(), inputs["image"], self._first_stage(inputs, False))
        return super().call(inputs, training=training, mask=mask)

    def compute_loss(
        self,
        x: Tensor = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        truth = losses.Truth.of(with_labels(y))
        first = y_pred if training else self._first_stage(x, False)
        if training:
            self._observe(first, truth)
        scores = per_anchor(first["objectness"]), per_anchor(first["offsets"], 4)
        first_losses = self.proposal_losses(truth, self.anchors.grids(first["maps"]), *scores)

        proposals, valid = self._training_regions(images_in(x), first, truth)
        scores = self.judge(self._parts(), first, proposals)
        terms = *first_losses, *losses.detection_losses(truth, proposals, valid, *scores)
        return self.tracked_loss(sum(terms), terms, sample_weight)

    def _parts(self) -> Parts:
        return {layer.name: layer for layer in self.layers}

    def _first_stage(self, x: Any, training: bool) -> dict[str, Any]:
        return self.get_layer("first_stage")(as_floats(x), training=training)

    def _observe(self, first: Any, truth: losses.Truth) -> None:
        if self.anchors.trainable:
            self.anchors.observe(truth.boxes, truth.labels >= 0)

    def _training_regions(self, image: Tensor, first: Any, truth: losses.Truth) -> Any:
        return losses.with_true_boxes(truth, *self.propose(self._parts(), image, first))


@serializable
class PhotoRCNN(FrozenBackbone, FasterRCNN):
    """The detector on a pretrained backbone. Its second stage looks at each region twice."""

    box_layer = "boxes"  # one for all classes has more to learn from, and new classes inherit it
    proposal_losses = staticmethod(losses.fitted_proposal_losses)
    reads_images = True

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)
        self.seeds = keras.random.SeedGenerator()

    def compile_default(self, learning_rate: Any = 5e-4) -> None:
        options = {"beta_2": 0.99, "weight_decay": 0.1, "global_clipnorm": 5.0}
        self.compile(keras.optimizers.AdamW(learning_rate, **options))

    @classmethod
    def detect(cls, parts: Parts, image: Tensor, first: Any) -> dict[str, Tensor]:
        proposals, valid = cls.propose(parts, image, first)
        proposals = cls.refine(parts, image, first, proposals)
        descriptions = parts["descriptions"](first["deepest"], proposals)
        trust = parts[f"{HEAD_PREFIX}_resemblance"](descriptions)
        logits, offsets = cls.judge(parts, first, proposals)
        return parts["detections"](image, proposals, valid, logits, offsets, trust)

    @classmethod
    def refine(cls, parts: Parts, image: Tensor, first: Any, proposals: Tensor) -> Tensor:
        return parts["refinement"](image, proposals, cls.judge(parts, first, proposals)[1])

    def _first_stage(self, x: Any, training: bool) -> dict[str, Any]:
        features = self.features(x, training)
        inputs = [as_floats(images_in(x)), *features]
        return {**self.get_layer("first_stage")(inputs, training=training), "deepest": features[-1]}

    def _observe(self, first: Any, truth: losses.Truth) -> None:
        super()._observe(first, truth)
        descriptions = self.get_layer("descriptions")(first["deepest"], truth.boxes)
        self.get_layer(f"{HEAD_PREFIX}_resemblance").observe(descriptions, truth.labels)

    def _training_regions(self, image: Tensor, first: Any, truth: losses.Truth) -> Any:
        """Some proposals, the same after a first look, and boxes near the true ones."""
        drawn, valid = losses.sample(*self.propose(self._parts(), image, first), self.seeds)
        moved = self.refine(self._parts(), image, first, drawn)
        near, is_near = losses.jittered(truth, ops.shape(drawn)[1] // 2, self.seeds)
        return ops.concatenate([drawn, moved, near], 1), ops.concatenate([valid, valid, is_near], 1)
