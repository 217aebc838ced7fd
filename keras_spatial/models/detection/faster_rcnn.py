"""The builder, which puts the parts together."""

from collections.abc import Sequence

import keras
from keras import layers

from keras_spatial.backbones.pretrained import Pretrained, resolve
from keras_spatial.common import (
    HEAD_PREFIX,
    ImageSize,
    check_count,
    check_counts,
    check_fraction,
    check_image_size,
)
from keras_spatial.models.blueprint import builder
from keras_spatial.models.detection import photo_stages
from keras_spatial.models.detection.anchors import Anchors
from keras_spatial.models.detection.rcnn import FasterRCNN, PhotoRCNN
from keras_spatial.models.detection.resemblance import Descriptions, Resemblance
from keras_spatial.models.detection.stages import Detections, Proposals, RegionPooling
from keras_spatial.models.detection.trunk import (
    PadToMultiple,
    find_strides,
    first_stage,
    small_backbone,
)
from keras_spatial.models.frozen import frozen
from keras_spatial.tasks.detection import Detection


@builder(Detection())
def faster_rcnn(
    *,
    labels: Sequence[str] | None = None,
    num_classes: int | None = None,
    image_size: ImageSize = 64,
    backbone: str | keras.Model | None = None,
    coordinates: bool = True,
    brightness_steps: bool = False,
    width: int | None = None,
    anchor_sizes: Sequence[float] | None = None,
    anchor_ratios: Sequence[float] | None = None,
    num_proposals: int | None = None,
    pool_size: int | None = None,
    head_units: Sequence[int] = (256, 128),
    max_detections: int = 100,
    min_confidence: float = 0.05,
    max_iou: float | None = None,
) -> FasterRCNN:
    """Build a two-stage detector, compiled for `fit`.

    It takes `(B, H, W, 3)` images of any size, trains on `{"boxes": (B, N, 4), "labels": (B, N)}`
    and predicts `{"boxes", "labels", "confidence", "num_detections"}`. Boxes are `(x1, y1, x2, y2)`
    in pixels. All are padded with -1.

    Args:
        labels: The classes' names, in order, without a background.
        num_classes: In place of `labels`, how many classes there are.
        image_size: What `predict` fits image files into. `fit` sets it to its images' size.
        backbone: `"dinov2_small"` or `"resnet18"`, frozen, for photos. Or a model from 0-255 images
            to a channels-last feature map, or to a list or a dictionary of them. Defaults to seven
            small convolutions.
        coordinates: Use CoordConv in the proposal network, and in the default backbone's first
            layer.
        brightness_steps: Also show the default backbone whether each pixel is brighter than a
            quarter, a half and three quarters. It suits boxes that a threshold drew.
        width: The channels of the maps that both stages read: 48, or 128 on a named backbone.
        anchor_sizes: Square roots of the anchors' areas. By default they follow the training boxes.
        anchor_ratios: The anchors' heights over their widths. By default they follow too.
        num_proposals: How many regions the second stage sees. Defaults to half the image's mean
            side, within 32 to 300.
        pool_size: The side of the grid that each region is pooled to: 5, or 4.
        head_units: Widths of the MLP that sees each region.
        max_detections: The most boxes for one image.
        min_confidence: Boxes at or below it are left out. A low one serves mAP best.
        max_iou: Of two boxes of a class that overlap by more, NMS drops the less confident: 0.5,
            or 0.4.

    Returns:
        A model whose `predict` also takes image files. On a named backbone it has `cached`.

    >>> model = faster_rcnn(labels=["cat", "dog"], max_detections=10)
    >>> model.output["boxes"].shape
    (None, 10, 4)
    """
    check_image_size(image_size)
    trunk = resolve(backbone, "pyramid")
    is_pretrained = isinstance(trunk, Pretrained)
    usual_width, usual_pool_size, usual_iou = (128, 4, 0.4) if is_pretrained else (48, 5, 0.5)
    width = check_count("width", usual_width if width is None else width, 4 if is_pretrained else 1)
    pool_size = check_count("pool_size", usual_pool_size if pool_size is None else pool_size)
    if trunk is None:
        trunk = small_backbone(width, coordinates, brightness_steps)
    given, classes = find_strides(trunk), len(labels or ())
    strides = [given[0] // 2, given[0], 2 * given[0]] if is_pretrained else sorted(given)
    anchors = Anchors(strides, anchor_sizes, anchor_ratios, name=f"{HEAD_PREFIX}_anchors")

    image = keras.Input((*trunk.inputs[0].shape[1:3], 3), name="image")
    if is_pretrained:
        features = keras.tree.flatten(frozen(trunk, PadToMultiple(strides[-1]))(image))
        network = photo_stages.first_stage(features, given[0], width, anchors.per_cell, coordinates)
        first = {**network([image, *features]), "deepest": features[-1]}
        pooling = photo_stages.ContextPooling(strides, pool_size, name="regions")
    else:
        network = first_stage(trunk, given, backbone is None, width, anchors.per_cell, coordinates)
        first, pooling = network(image), RegionPooling(strides, pool_size, name="regions")

    cls = PhotoRCNN if is_pretrained else FasterRCNN
    pooled = pooling.compute_output_spec(first["maps"], keras.KerasTensor((None, None, 4)))
    count = None if num_proposals is None else check_count("num_proposals", num_proposals, 4)
    still = keras.initializers.RandomNormal(stddev=0.001)
    parts: list[keras.Layer] = [
        anchors,
        Proposals(count, name="proposals"),
        pooling,
        _mlp(pooled.shape[-1], check_counts("head_units", head_units)),
        layers.Dense(classes + 1, name=f"{HEAD_PREFIX}_classes"),
        layers.Dense(
            4 * (1 if is_pretrained else classes), kernel_initializer=still, name=cls.box_layer
        ),
        Detections(
            check_count("max_detections", max_detections),
            check_fraction("min_confidence", min_confidence),
            check_fraction("max_iou", usual_iou if max_iou is None else max_iou),
            vote=is_pretrained,
            name="detections",
        ),
    ]
    if is_pretrained:
        parts += [
            photo_stages.Refinement(name="refinement"),
            Descriptions(given[-1], name="descriptions"),
            Resemblance(classes, name=f"{HEAD_PREFIX}_resemblance"),
        ]
    return cls(image, cls.detect({x.name: x for x in parts}, image, first), "faster_rcnn")


def _mlp(features: int, widths: Sequence[int]) -> keras.Model:
    x = regions = keras.Input((None, features), name="regions")
    for depth, units in enumerate(widths):
        x = layers.Dense(units, "relu", name=f"dense{depth}")(x)
    return keras.Model(regions, x, name="second_stage")
