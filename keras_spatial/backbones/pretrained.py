"""The public backbones by name, with the weights that their publishers give."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import keras
import numpy as np
from safetensors.numpy import load_file

from keras_spatial.backbones import dinov2, resnet
from keras_spatial.common import check_choice, serializable
from keras_spatial.files import PathLike
from keras_spatial_zoo.record import checksum

FOLDER_VARIABLE = "KERAS_SPATIAL_BACKBONES"
_FILE = "model.safetensors"
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])  # of ImageNet
_wants_weights = ContextVar("wants_weights", default=True)


@dataclass(frozen=True)
class Source:
    """A network, and where its weights are published."""

    architecture: ModuleType
    repository: str
    sha256: str
    data_terms: tuple[str, ...] = ()


SOURCES = {
    "dinov2_small": Source(
        dinov2,
        "facebook/dinov2-small",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "resnet18": Source(
        resnet,
        "timm/resnet18.a1_in1k",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        ("ImageNet's terms apply to the backbone: non-commercial research and education",),
    ),
}


@serializable
class Pretrained(keras.Model):
    """What `load` returns. Its `name` is one of `SOURCES`."""

    # Keras stores the graph only of subclasses that have exactly this signature.
    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)


def load(name: str, output: str = "map", *, folder: PathLike | None = None) -> Pretrained:
    """Return a pretrained network, frozen, that takes `(B, H, W, 3)` 0-255 images of any size.

    Args:
        name: `"dinov2_small"` or `"resnet18"`.
        output: `"map"`, the last feature map; `"pyramid"`, maps from several depths, for finding
            objects; or `"vector"`, one for each image.
        folder: Has the publisher's `model.safetensors`, itself or in a subfolder called `name`.
            Defaults to `$KERAS_SPATIAL_BACKBONES`, and without that the file is downloaded once.

    Returns:
        A Functional model. Set its `trainable` to fine-tune it.

    >>> load("dinov2_small")(np.zeros((1, 28, 42, 3))).shape[1:] == (2, 3, 384)
    True
    """
    architecture = SOURCES[check_choice("backbone", name, SOURCES)].architecture
    check_choice("output", output, ("map", "pyramid", "vector"))
    image = keras.Input((None, None, 3), name="image")
    scale, offset = (1 / 255 / _SPREAD).tolist(), (-_MEAN / _SPREAD).tolist()
    standardised = keras.layers.Rescaling(scale, offset, name="standardise")(image)
    model = Pretrained(image, architecture.network(standardised, output), name=name)
    model.trainable, model.data_terms = False, SOURCES[name].data_terms
    if _wants_weights.get():
        published = load_file(_checked_file(name, folder or os.environ.get(FOLDER_VARIABLE)))
        for layer, values in architecture.layer_weights(published).items():
            model.get_layer(layer).set_weights(values)
    return model


def resolve(backbone: str | keras.Model, output: str = "map") -> keras.Model:
    """Return the model that a builder's `backbone` stands for."""
    return load(backbone, output) if isinstance(backbone, str) else backbone


def is_published(backbone: keras.Model) -> bool:
    """Whether it has exactly the weights that `load` gives."""
    if not isinstance(backbone, Pretrained):
        return False
    return all(map(np.array_equal, backbone.get_weights(), load(backbone.name).get_weights()))


@contextmanager
def weights_wanted(wanted: bool) -> Iterator[None]:
    """If not, backbones stay blank: the model gets all of its weights from elsewhere."""
    token = _wants_weights.set(wanted)
    try:
        yield
    finally:
        _wants_weights.reset(token)


def _checked_file(name: str, folder: PathLike | None) -> Path:
    source = SOURCES[name]
    path = _in_folder(name, Path(folder).expanduser()) if folder else _downloaded(name)
    if checksum(path) != source.sha256:
        raise ValueError(
            f"{path.resolve()} is damaged, or is not the {_FILE} of {source.repository}: its "
            f"SHA-256 is not {source.sha256}. Delete it, and get it again."
        )
    return path


def _in_folder(name: str, folder: Path) -> Path:
    for path in (folder / name / _FILE, folder / _FILE):
        if path.is_file():
            return path
    raise FileNotFoundError(f"{folder} has no weights for '{name}'. {_how_to_copy(name)}")


def _downloaded(name: str) -> Path:
    import huggingface_hub as hub

    repository = SOURCES[name].repository
    if isinstance(cached := hub.try_to_load_from_cache(repository, _FILE), str):
        return Path(cached)  # the checksum vouches for it, so the Hub is not asked again
    try:
        return Path(hub.hf_hub_download(repository, _FILE))
    except Exception as error:  # its HTTP library's errors share no class with its own
        raise ConnectionError(
            f"The weights of '{name}' could not be downloaded. {_how_to_copy(name)}"
        ) from error


def _how_to_copy(name: str) -> str:
    return (
        f"Get https://huggingface.co/{SOURCES[name].repository}/resolve/main/{_FILE} on a machine "
        f"that is online, save it as FOLDER/{name}/{_FILE}, and set {FOLDER_VARIABLE}=FOLDER."
    )
