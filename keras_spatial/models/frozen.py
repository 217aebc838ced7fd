"""Models that run a frozen backbone once, and train their heads on its outputs."""

from typing import Any

import keras

from keras_spatial.common import Tensor
from keras_spatial.datasets.files import Progress
from keras_spatial.datasets.reader import Reader
from keras_spatial.models.image_model import first_nested
from keras_spatial.models.stacks import on_images
from keras_spatial.ops.pixels import as_floats
from keras_spatial.training.feature_cache import CachedBatches, FeatureCache, is_cached


class FrozenBackbone:
    """A mixin for a model whose first layer is from `frozen`: the rest can train from a cache."""

    reads_images = False
    """Whether the rest sees the pixels too."""

    @property
    def backbone(self) -> keras.Model:
        return first_nested(first_nested(self))

    def cached(
        self: Any, reader: Reader, views: int = 1, progress: Progress = iter
    ) -> CachedBatches:
        """Run the backbone once on each of a reader's images, and keep its outputs on disk.

        They go to `$KERAS_SPATIAL_CACHE`, or `~/.cache/keras_spatial`, and serve later runs too.

        Args:
            reader: From `read_images` or `read_boxes`.
            views: How many versions of each image to keep. The first is plain, and the others have
                the reader's augmentation.
            progress: Wraps the loop over the images, as `rich.progress.track` or `tqdm` would.

        Returns:
            A reader for this model's `fit`, `evaluate` and `predict`.
        """
        if not isinstance(reader, Reader) or isinstance(reader, CachedBatches):
            raise TypeError(
                "`reader` must be from `read_images` or `read_boxes`. "
                f"Received: {type(reader).__name__}"
            )
        if not self._takes_names_of(reader):
            reader = self.task.recode(self, reader)
        cache = FeatureCache(self._frozen(), self.reads_images)
        return CachedBatches(reader, cache, views, progress)

    def features(self, x: Any, training: bool | None = None) -> list[Tensor]:
        """Return the backbone's outputs for a batch, which may be a cached one."""
        if is_cached(x):
            return [x[f"features{index}"] for index in range(len(self._frozen().outputs))]
        return keras.tree.flatten(first_nested(self)(as_floats(x), training=training))

    def _own(self, x: Any) -> Any:
        if isinstance(x, CachedBatches):
            x.check_made_by(self._frozen())
        return x

    def _frozen(self) -> keras.Model:
        if self.backbone.trainable_weights:
            raise ValueError(
                "A backbone that trains cannot be cached. Give the reader itself, or set "
                "`model.backbone.trainable = False` and compile again."
            )
        return first_nested(self)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(self._own(x), CachedBatches):  # whose batches may have no image to show it
            self.image_size = x.image_size
        return super().fit(x, *args, **kwargs)  # type: ignore[misc]

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict(self._own(x), *args, **kwargs)  # type: ignore[misc]

    def _checked(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super()._checked(self._own(x), *args, **kwargs)  # type: ignore[misc]

    def takes_unchecked(self, inputs: Any) -> bool:
        return is_cached(inputs)


def frozen(backbone: keras.Model, *before: keras.Layer) -> keras.Model:
    """Return the first layer of a `FrozenBackbone` model: `before`, and then the backbone."""
    x = image = keras.Input(backbone.inputs[0].shape[1:], name="image")
    for layer in before:
        x = layer(x)
    return keras.Model(image, on_images(backbone, x), name="frozen")
