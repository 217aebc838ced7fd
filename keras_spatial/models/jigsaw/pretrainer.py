"""Self-supervised learning of features, by solving jigsaw puzzles cut from unlabelled images."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_spatial.backbones.pretrained import load
from keras_spatial.common import (
    ImageSize,
    Tensor,
    check_choice,
    check_count,
    check_image_size,
    serializable,
)
from keras_spatial.datasets.jigsaw import jigsaw_permutations, shuffle_cells
from keras_spatial.layers import CFN
from keras_spatial.layers.noise import Noise
from keras_spatial.models.blueprint import builder
from keras_spatial.models.cgc_resnet import Classifier, cgc_resnet
from keras_spatial.models.image_model import ImageModel
from keras_spatial.models.jigsaw.tiles import CutCells, TakeTiles
from keras_spatial.models.jigsaw.trunks import alexnet, compact_trunk
from keras_spatial.tasks.checks import check_batch
from keras_spatial.tasks.jigsaw import Jigsaw

_MAX_GRID = 4  # the pair head's table grows with the eighth power of the grid's side
_PAPER_HEAD: dict[str, Any] = {"tile_units": 512, "head_units": (4096,), "head": "concatenate"}


@builder(Jigsaw())
def jigsaw_pretrainer(
    *,
    backbone: str | keras.Model | None = None,
    design: str = "fast",
    width: int = 32,
    image_size: ImageSize = 128,
    grid: int = 3,
    permutations: int | Sequence[Sequence[int]] | None = None,
    puzzles_per_image: int = 16,
    tile_size: int | None = None,
    cut: bool = True,
    shuffle: bool = True,
    gap: int = 5,
    normalize: bool = True,
    grey_share: float = 0.3,
    channel_shift: int = 1,
    zoom: float = 0.75,
    flip: bool = True,
) -> "JigsawPretrainer":
    """Build a self-supervised model, whose `fit(images)` leaves features in `.backbone`.

    It takes `(B, H, W, 3)` images of any size. `predict` returns the probability that each of
    `.permutations` has shuffled an image's cells.

    Args:
        backbone: `"dinov2_small"`, `"resnet18"`, or a model from 0-255 images to a feature map,
            which takes tiles of `tile_size`.
        design: `"fast"` is five small convolutions and a head that scores pairs of tiles.
            `"paper"` is AlexNet, with fc6 for each tile and fc7 over all of them.
        width: The first channels of the fast design's trunk.
        image_size: What image files are scaled and cropped to. `fit` sets it to its images' size.
        grid: Cells along each side: 2, 3 or 4.
        permutations: How many `datasets.jigsaw_permutations` to tell apart, or a table of them.
            Defaults to 1,000, or on a 2×2 grid all 24.
        puzzles_per_image: How many shuffles to score from one pass of the trunk.
        tile_size: A tile's side in pixels. Defaults to 32, or 75 for the paper's design.
        cut: If False, the input is `(B, grid², size, size, 3)` cells of `tile_size + gap`.
        shuffle: If False, inputs are already shuffled, and `fit` takes their permutations' indices.
        gap: How much larger a cell is than its tile, so that edges do not continue across tiles.
        normalize: Give each tile the same mean and spread, so that brightness tells nothing.
        grey_share: The share of images that are trained on without colour.
        channel_shift: The most pixels that a colour channel is moved, to hide lens aberration.
        zoom: Training cuts a random window, whose sides are at least this share of the image's.
        flip: Mirror half of the images in training.

    Returns:
        A compiled `JigsawPretrainer`.

    >>> model = jigsaw_pretrainer(width=2, grid=2)
    >>> model.predict(np.zeros((1, 32, 32, 3), "uint8"), verbose=0).shape
    (1, 24)
    """
    check_image_size(image_size)
    is_paper = check_choice("design", design, ("fast", "paper")) == "paper"
    if check_count("grid", grid, 2) > _MAX_GRID:
        raise ValueError(f"`grid` must be 2, 3 or 4. Received: grid={grid}")
    if backbone is None:
        backbone = alexnet() if is_paper else compact_trunk(width, normalize)
    elif isinstance(backbone, str):
        backbone = load(backbone)
        backbone.trainable = True  # it is what the puzzles are there to train
    tile_size = (75 if is_paper else 32) if tile_size is None else tile_size
    size = check_count("tile_size", tile_size) + check_count("gap", gap, 0)
    _check_backbone(backbone, tile_size)
    table: Any = min(1000, math.factorial(grid**2)) if permutations is None else permutations
    if isinstance(table, Integral):
        table = jigsaw_permutations(check_count("permutations", table, 2), grid)
    check_count("puzzles_per_image", puzzles_per_image)

    x = image = keras.Input((None, None, 3) if cut else (grid**2, size, size, 3), name="image")
    if cut:
        # An image that is already shuffled must keep its cells where they are.
        window = (zoom, flip) if shuffle else (1.0, False)
        x = CutCells(grid, size, *window, dtype="float32", name="cells")(x)
    tiles = TakeTiles(gap, channel_shift, grey_share, normalize, dtype="float32", name="tiles")(x)
    logits = CFN(backbone, table, name="cfn", **(_PAPER_HEAD if is_paper else {}))(tiles)
    probabilities = layers.Activation("softmax", dtype="float32", name="probabilities")(logits)
    return JigsawPretrainer(image, probabilities, name="jigsaw_pretrainer")


def _check_backbone(backbone: keras.Model, tile_size: int) -> None:
    ends = [*getattr(backbone, "inputs", ()), *getattr(backbone, "outputs", ())]
    shapes = [x.shape for x in ends]
    if [*map(len, shapes)] != [4, 4] or not set(shapes[0][1:3]) <= {None, tile_size}:
        raise ValueError(
            "`backbone` must be a Functional model from images of (None, None, 3), which lets it "
            "take both tiles and whole images, to one (B, h, w, C) feature map. Leave out its "
            f"pooling and classifier. Received: {shapes or repr(backbone)}"
        )


@serializable
class JigsawPretrainer(ImageModel):
    """What `jigsaw_pretrainer` returns. With `training=True` it stops at the tiles' features,
    which `compute_loss` then shuffles many times."""

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)
        self.noise = Noise(name="noise")
        self.track("accuracy")

    @property
    def backbone(self) -> keras.Model:
        return self.get_layer("cfn").trunk

    @property
    def permutations(self) -> np.ndarray:
        """In puzzle `k`, slot `s` shows cell `permutations[k, s]`. Both count row by row."""
        return self.get_layer("cfn").permutations

    def classifier(
        self,
        labels: Sequence[str] | None = None,
        *,
        num_classes: int | None = None,
        freeze_through: str | None = None,
    ) -> Classifier:
        """Return a compiled classifier of whole images, on a copy of the backbone.

        Args:
            labels: The classes' names, in order.
            num_classes: In place of `labels`, how many classes there are.
            freeze_through: The last of the backbone's layers that `fit` leaves as it is. The
                package's own trunks have `"stage1"` to `"stage5"`.
        """
        backbone = keras.models.clone_model(self.backbone, recursive=True)
        backbone.set_weights(self.backbone.get_weights())
        backbone.data_terms = tuple(self.blueprint.terms)
        if freeze_through is not None:
            names = [layer.name for layer in backbone.layers]
            last = names.index(check_choice("freeze_through", freeze_through, names))
            for layer in backbone.layers[: last + 1]:
                layer.trainable = False
        return cgc_resnet(
            labels=labels, num_classes=num_classes, image_size=self.image_size, backbone=backbone
        )

    def tiles(self, images: Tensor, training: bool = True) -> Tensor:
        """Return the `(B, grid², tile, tile, 3)` tiles that the trunk would see, not shuffled."""
        check_batch(images)
        if self.blueprint.arguments["cut"]:
            images = self.get_layer("cells")(images, training=training)
        return self.get_layer("tiles")(images, training=training)

    def reassemble(self, images: np.ndarray) -> np.ndarray:
        """Put back the cells of images that were shuffled by any of `permutations`.

        As in `datasets.shuffle_cells`, rows and columns that do not fill a cell are cut off.
        """
        found = self.permutations[self.predict(images, verbose=0).argmax(-1)]
        return np.array([*map(shuffle_cells, np.asarray(images), np.argsort(found))])

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        self.compile(keras.optimizers.AdamW(learning_rate, weight_decay=0.05, global_clipnorm=5.0))

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if training:
            return self.get_layer("cfn").describe(self.tiles(inputs), training=True)
        return super().call(inputs, training=training, mask=mask)

    def compute_loss(
        self,
        x: Tensor = None,
        y: Tensor = None,
        y_pred: Tensor = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        cfn = self.get_layer("cfn")
        features = y_pred if training else cfn.describe(self.tiles(x, False), training=False)
        truth, orders = self._puzzles(ops.shape(features)[0], y, training)
        logits = ops.cast(cfn.score(features, orders), "float32")
        losses = ops.sparse_categorical_crossentropy(truth, logits, from_logits=True)
        solved = ops.cast(ops.argmax(logits, axis=-1) == truth, "float32")
        return self.tracked_loss(ops.mean(losses, 1), [ops.mean(solved, 1)], sample_weight)

    def _puzzles(self, batch: Tensor, given: Tensor, training: bool) -> tuple[Tensor, Tensor]:
        """Return each image's `(B, K)` permutations, and the `(B, K, N)` orders of its tiles."""
        table = ops.cast(self.get_layer("cfn").table, "int32")
        choices, count = table.shape
        if not self.blueprint.arguments["shuffle"]:
            truth = ops.reshape(ops.cast(given, "int32"), (-1, 1))
            return truth, ops.zeros_like(truth)[..., None] + ops.arange(count)
        each = self.blueprint.arguments["puzzles_per_image"]
        if training:
            truth = self.noise.integers((batch, each), 0, choices - 1)
        else:  # the same for every image, so that no score depends on the batches
            truth = ops.tile((2 * ops.arange(each)[None] + 1) * choices // (2 * each), (batch, 1))
        return truth, ops.take(table, truth, axis=0)
