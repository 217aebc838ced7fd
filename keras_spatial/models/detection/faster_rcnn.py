"""The builder, and how the model trains."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from keras_spatial.common import (
    HEAD_PREFIX,
    ImageSize,
    Tensor,
    check_count,
    check_counts,
    check_fraction,
    check_image_size,
    serializable,
)
from keras_spatial.datasets.boxes.targets import with_labels
from keras_spatial.models.blueprint import builder
from keras_spatial.models.detection import losses
from keras_spatial.models.detection.anchors import Anchors, in_a_row
from keras_spatial.models.detection.stages import Detections, Proposals, RegionPooling, per_anchor
from keras_spatial.models.detection.trunk import find_strides, first_stage, small_backbone
from keras_spatial.models.image_model import ImageModel, first_nested
from keras_spatial.ops.pixels import as_floats
from keras_spatial.tasks.detection import Detection


@builder(Detection())
def faster_rcnn(
    *,
    labels: Sequence[str] | None = None,
    num_classes: int | None = None,
    image_size: ImageSize = 64,
    backbone: keras.Model | None = None,
    coordinates: bool = True,
    brightness_steps: bool = False,
    width: int = 48,
    anchor_sizes: Sequence[float] | None = None,
    anchor_ratios: Sequence[float] | None = None,
    num_proposals: int | None = None,
    pool_size: int = 5,
    head_units: Sequence[int] = (256, 128),
    max_detections: int = 100,
    min_confidence: float = 0.05,
    max_iou: float = 0.5,
) -> "FasterRCNN":
    """Build a two-stage detector, compiled for `fit`.

    It takes `(B, H, W, 3)` images of any size, trains on `{"boxes": (B, N, 4), "labels": (B, N)}`
    and predicts `{"boxes", "labels", "confidence", "num_detections"}`. Boxes are `(x1, y1, x2, y2)`
    in pixels. All are padded with -1.

    Args:
        labels: The classes' names, in order, without a background.
        num_classes: In place of `labels`, how many classes there are.
        image_size: What `predict` fits picture files into. `fit` sets it to its images' size.
        backbone: A model from 0-255 images to a channels-last feature map, or to a list or a
            dictionary of them. Defaults to seven small convolutions.
        coordinates: Use CoordConv in the proposal network, and in the default backbone's first
            layer.
        brightness_steps: Also show the default backbone whether each pixel is brighter than a
            quarter, a half and three quarters. It suits boxes that a threshold drew.
        width: The channels of the maps that both stages read.
        anchor_sizes: Square roots of the anchors' areas. By default they follow the training boxes.
        anchor_ratios: The anchors' heights over their widths. By default they follow too.
        num_proposals: How many regions the second stage sees. Defaults to half the image's mean
            side, within 32 to 300.
        pool_size: The side of the grid that each region is pooled to.
        head_units: Widths of the MLP that sees each region.
        max_detections: The most boxes for one image.
        min_confidence: Boxes at or below it are left out. A low one serves mAP best.
        max_iou: Of two boxes of a class that overlap by more, the less confident is left out.
    """
    check_image_size(image_size)
    trunk = small_backbone(width, coordinates, brightness_steps) if backbone is None else backbone
    output_strides = find_strides(trunk)
    strides = sorted(output_strides)
    anchors = Anchors(strides, anchor_sizes, anchor_ratios, name=f"{HEAD_PREFIX}_anchors")
    network = first_stage(
        trunk, output_strides, backbone is None, width, anchors.per_cell, coordinates
    )
    image = keras.Input(network.input.shape[1:], name="image")
    first = network(image)

    count = None if num_proposals is None else check_count("num_proposals", num_proposals, 4)
    proposals, valid = Proposals(count, name="proposals")(
        image, first["objectness"], first["offsets"], anchors(first["maps"])
    )
    pooling = RegionPooling(strides, check_count("pool_size", pool_size), name="regions")
    regions = pooling(first["maps"], proposals)
    hidden = _mlp(regions.shape[-1], check_counts("head_units", head_units))(regions)
    classes = len(labels or ())
    logits = layers.Dense(classes + 1, name=f"{HEAD_PREFIX}_classes")(hidden)
    still = keras.initializers.RandomNormal(stddev=0.001)
    offsets = layers.Dense(4 * classes, kernel_initializer=still, name=f"{HEAD_PREFIX}_boxes")(
        hidden
    )
    detections = Detections(
        check_count("max_detections", max_detections),
        check_fraction("min_confidence", min_confidence),
        check_fraction("max_iou", max_iou),
        name="detections",
    )
    return FasterRCNN(image, detections(image, proposals, valid, logits, offsets), "faster_rcnn")


def _mlp(features: int, widths: Sequence[int]) -> keras.Model:
    x = regions = keras.Input((None, features), name="regions")
    for depth, units in enumerate(widths):
        x = layers.Dense(units, "relu", name=f"dense{depth}")(x)
    return keras.Model(regions, x, name="second_stage")


@serializable
class FasterRCNN(ImageModel):
    """What `faster_rcnn` returns. With `training=True` it stops after the first stage, because the
    second one then depends on the true boxes, which only `compute_loss` has."""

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

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if training:
            return self.get_layer("first_stage")(as_floats(inputs), training=True)
        return super().call(inputs, training=training, mask=mask)

    def compute_loss(
        self,
        x: Tensor = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        layer, truth = self.get_layer, losses.Truth.of(with_labels(y))
        first = y_pred if training else layer("first_stage")(as_floats(x), training=False)
        if training and self.anchors.trainable:
            self.anchors.observe(truth.boxes, truth.labels >= 0)
        grids = self.anchors.grids(first["maps"])
        scores = per_anchor(first["objectness"]), per_anchor(first["offsets"], 4)
        first_losses = losses.proposal_losses(truth, grids, *scores)

        proposed = layer("proposals")(x, first["objectness"], first["offsets"], in_a_row(grids))
        proposals, valid = losses.with_true_boxes(truth, *proposed)
        hidden = layer("second_stage")(layer("regions")(first["maps"], proposals))
        scores = layer(f"{HEAD_PREFIX}_classes")(hidden), layer(f"{HEAD_PREFIX}_boxes")(hidden)
        parts = *first_losses, *losses.detection_losses(truth, proposals, valid, *scores)
        return self.tracked_loss(sum(parts), parts, sample_weight)
