"""From the name of a TFDS data set to files that the readers and the recipes take.

TFDS stores records to be read in order, through TensorFlow. As files they can be shuffled, checked,
augmented and sharded as any user's are, on every backend.
"""

import contextlib
import hashlib
import importlib
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras

from keras_spatial.common import did_you_mean
from keras_spatial.datasets.tfds.layouts import Arrays, Example, find_layout
from keras_spatial.extras import import_extra
from keras_spatial.files import PathLike, claimed

_LOOKED_AT = 100  # examples, to tell whether a split has targets
_MARKER = ".unpacked"
_VERSION = 2  # of what the layouts write: raise it, and older copies are not used


class TFDSSet:
    """A data set that TFDS has prepared, after a download if need be.

    Args:
        source: A name as `tfds.load` takes it, or a builder.
        data_dir: TFDS's folder. Defaults to `$TFDS_DATA_DIR`, or else `~/tensorflow_datasets`.
        images_only: Pass over whatever comes with the images.
    """

    def __init__(
        self, source: Any, data_dir: PathLike | None = None, images_only: bool = False
    ) -> None:
        self._tfds = import_extra("tensorflow_datasets")
        _leave_gpus_to_the_backend()
        self._builder = self._find(source, data_dir) if isinstance(source, str) else source
        if not isinstance(self._builder, self._tfds.core.DatasetBuilder):
            raise TypeError(
                "`from_tfds` takes a data set's name or its builder. A `tf.data.Dataset` does not "
                f"know its classes' names. Received: {type(source).__name__}"
            )
        if not self._builder.is_prepared():
            self._prepare()
        self.info = self._builder.info
        self.layout = find_layout(self.info.features, self.info.name, images_only)

    def split_to_score(self) -> str:
        """Return the test split, or if that has no targets the validation split."""
        for split in ("test", "validation", "val"):
            if split in self.info.splits:
                first = itertools.islice(self._examples(split), _LOOKED_AT)
                if any(map(self.layout.has_targets, first)):
                    return split
        raise ValueError(
            f"{self.info.name} has no test or validation split with targets. Name one of "
            f"{list(self.info.splits)}, as in tfds:{self.info.name}@SPLIT."
        )

    def unpacked(self, split: str) -> Path:
        """Write a split into Keras's cache, unless it is there, and return what a reader takes."""
        try:
            count = self.info.splits[split].num_examples
        except (ValueError, KeyError, AssertionError) as error:
            raise ValueError(
                f"{self.info.name} has the splits {list(self.info.splits)}, whole or in part, as "
                f"in 'train[:10%]'. Received: {split!r}"
            ) from error
        if not count:
            raise ValueError(f"The split '{split}' of {self.info.name} has no examples.")
        # A set that is built again gets a new folder.
        built = (self._builder.data_path / "dataset_info.json").stat().mtime
        identity = self._builder.data_dir, built, self.info.as_json, split, type(self.layout)
        folder = Path(
            os.environ.get("KERAS_HOME", "~/.keras"),
            "keras_spatial",
            hashlib.sha256(repr((_VERSION, identity)).encode()).hexdigest()[:16],
            re.sub(r"[^\w.]+", "-", f"{self.info.full_name} {split}").strip("-"),
        ).expanduser()
        with claimed(folder, wait=True):  # each device's process may get here
            if not (folder / _MARKER).exists():
                self.layout.write(self._examples(split), folder)
                (folder / _MARKER).touch()
        return folder / self.layout.entry

    def _find(self, name: str, data_dir: PathLike | None) -> Any:
        importlib.import_module("keras_spatial.datasets.tfds.builders")
        try:
            return self._tfds.builder(name, data_dir=data_dir)
        except self._tfds.core.DatasetNotFoundError:  # whose message lists every data set
            hint = did_you_mean(name, self._tfds.list_builders(with_community_datasets=False))
            raise ValueError(f"TFDS has no data set named '{name}'. {hint}") from None

    def _prepare(self) -> None:
        try:
            self._builder.download_and_prepare()
        except (self._tfds.download.DownloadError, AssertionError) as error:
            # The assertion says which files must be fetched by hand.
            raise OSError(f"TFDS could not prepare {self._builder.name}: {error}") from error

    def _examples(self, split: str) -> Iterable[Example]:
        """In the stored order, with images still encoded unless they are to be arrays."""
        tfds = self._tfds
        decoders = {} if isinstance(self.layout, Arrays) else {"image": tfds.decode.SkipDecoding()}
        if self.info.file_format in tfds.core.FileFormat.with_random_access():
            return self._builder.as_data_source(split, decoders=decoders)
        in_order = tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False)
        return tfds.as_numpy(
            self._builder.as_dataset(split, decoders=decoders, read_config=in_order)
        )


def _leave_gpus_to_the_backend() -> None:
    """TFDS reads through TensorFlow, which would take all of their memory from JAX or torch."""
    if keras.backend.backend() != "tensorflow":
        import tensorflow as tf

        with contextlib.suppress(RuntimeError):  # the user's program has started it already
            tf.config.set_visible_devices([], "GPU")
