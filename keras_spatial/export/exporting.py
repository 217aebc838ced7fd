"""The export functions, and the check that each must pass."""

import json
import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import tree

from keras_spatial.common import ImageSize, check_image_size
from keras_spatial.export.precision import full_precision
from keras_spatial.export.preparation import with_preparation
from keras_spatial.export.signature import (
    Arrays,
    describe,
    name_outputs,
    named_inputs,
    pack_inputs,
)
from keras_spatial.files import PathLike, as_file, claimed, staged_file, staged_folder

_BATCH_SIZES = (1, 3)
_FREE_SIZES = (64, 96)  # for axes of unknown length: two, so that one fixed by mistake shows
_TOLERANCE = 2e-3  # of the largest expected value
_SAVED_MODEL_FILES = (
    *("saved_model.pb", "fingerprint.pb", "variables/variables.index"),
    *("variables/variables.data-*", "assets.extra/labels.json", "assets.extra/vocabulary.json"),
    "assets.extra/metadata.json",
)


class ExportError(RuntimeError):
    """The model could not be exported, or the file did not give what `predict` gives."""


def to_onnx(
    model: keras.Model, path: PathLike, *, sample: Any = None, image_size: ImageSize | None = None
) -> Path:
    """Write an ONNX file with a free batch size. Its metadata has the labels and more, as JSON.

    The file is run at two batch sizes and compared with `predict`. If that fails, `ExportError` is
    raised and `path` is left as it was. A model that reads words also gets `NAME.vocabulary.json`
    and `NAME.labels.json` beside it.

    Args:
        model: A Functional or Sequential model.
        path: The file to write.
        sample: Inputs to compare on, as `predict` takes them. Defaults to random ones.
        image_size: Fixes the size of the file's images, which otherwise is free if it can be.

    Returns:
        `path`.

    >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    >>> to_onnx(model, "line.onnx").is_file()
    True
    """
    file, metadata = as_file(path), describe(model)
    beside = {name: file.with_suffix(f".{name}.json") for name in ("labels", "vocabulary")}
    # An earlier export's lists are those that it also holds itself.
    earlier = [x for x in beside.values() if x.is_file() and file.is_file()]
    earlier = [x for x in earlier if beside["vocabulary"] in earlier and _holds(file, x)]
    with staged_folder(file.parent, [file, *earlier]) as staged:
        _export(model, "onnx", staged / file.name, sample, image_size)
        for name in beside if "vocabulary" in metadata else ():
            (staged / beside[name].name).write_text(json.dumps(metadata[name]), encoding="utf-8")
    return Path(path)


def to_saved_model(
    model: keras.Model, path: PathLike, *, sample: Any = None, image_size: ImageSize | None = None
) -> Path:
    """Write a SavedModel folder, with `labels.json` and `metadata.json` in its `assets.extra`.

    A `vocabulary.json` lies beside them if the model reads words. The `serving_default` signature
    has the names that `to_onnx` gives, and passes the same check.

    Args:
        model: A Functional or Sequential model.
        path: The folder to write. Of an earlier export there, only its own files are replaced.
        sample: Inputs to compare on, as `predict` takes them. Defaults to random ones.
        image_size: Fixes the size of the file's images, which otherwise is free if it can be.

    Returns:
        `path`.

    >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    >>> (to_saved_model(model, "line") / "saved_model.pb").is_file()
    True
    """
    with claimed(path) as folder:
        patterns = _SAVED_MODEL_FILES if (folder / "saved_model.pb").exists() else ()
        earlier = [file for pattern in patterns for file in folder.glob(pattern)]
        with staged_folder(folder, earlier, first="saved_model.pb") as staged:
            _export(model, "saved_model", staged, sample, image_size)
            (extra := staged / "assets.extra").mkdir()
            metadata = describe(model)
            for name, value in {**metadata, "metadata": metadata}.items():
                if value and name in ("labels", "vocabulary", "metadata"):
                    (extra / f"{name}.json").write_text(json.dumps(value), encoding="utf-8")
    return Path(path)


def to_litert(
    model: keras.Model, path: PathLike, *, sample: Any = None, image_size: ImageSize | None = None
) -> Path:
    """Write a LiteRT (TensorFlow Lite) file, which uses only built-in operators.

    Its signature has the names that `to_onnx` gives, and passes the same check. As LiteRT's own
    tools do, it packs `metadata.json` at the file's end, where `zipfile` reads it.

    Args:
        model: A Functional or Sequential model.
        path: The file to write, such as `mine.tflite`.
        sample: Inputs to compare on, as `predict` takes them. Defaults to random ones.
        image_size: Fixes the size of the file's images, as accelerators' delegates need.

    Returns:
        `path`.

    >>> model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    >>> to_litert(model, "line.tflite").is_file()
    True
    """
    with staged_file(path) as staged:
        _export(model, "litert", staged, sample, image_size)
        with zipfile.ZipFile(staged, "a") as packed:
            packed.writestr("metadata.json", json.dumps(describe(model)))
    return Path(path)


def _holds(file: Path, part: Path) -> bool:
    return part.read_bytes() in file.read_bytes()


def _export(model: keras.Model, kind: str, path: Path, sample: Any, image_size: Any) -> None:
    if not getattr(model, "inputs", None):
        raise ValueError(
            "Only a Functional or a built Sequential model can be exported. Wrap any other as "
            f"`keras.Model(inputs, model(inputs))`. Received: {type(model).__name__}"
        )
    if keras.backend.backend() == "tensorflow":
        from keras_spatial.export.writers import write_and_run
    else:
        from keras_spatial.export.remote import write_and_run

    served = with_preparation(model, None if image_size is None else check_image_size(image_size))
    words = len(getattr(model, "vocabulary", ()))
    samples = [
        _random_inputs(served, batch, free, words)
        if sample is None
        else _rows(served, sample, batch)
        for batch, free in zip(_BATCH_SIZES, _FREE_SIZES, strict=True)
    ]
    with full_precision(served):
        expected = [
            name_outputs(served, served.predict(pack_inputs(served, x), verbose=0)) for x in samples
        ]
        try:
            actual = write_and_run(served, kind, path, samples, describe(model))
        except Exception as error:
            reason = f"{error!s:.1000}"  # LiteRT's converter prints whole functions
            raise ExportError(
                f"'{model.name}' could not be exported as {kind}: {reason}"
            ) from error
    for batch, wanted, got in zip(_BATCH_SIZES, expected, actual, strict=True):
        for name, value in wanted.items():
            if problem := _difference(value, got.get(name)):
                raise ExportError(
                    f"At batch size {batch}, the exported '{name}' {problem}. Nothing was written."
                )


def _random_inputs(model: keras.Model, batch: int, free_size: int, words: int) -> Arrays:
    """Pixels for inputs with two or more spatial axes, any of the model's tokens for words, and
    values in 0-1 for the others."""
    rng = np.random.default_rng(batch)
    inputs = {}
    for name, x in named_inputs(model).items():
        values = rng.random((batch, *(size or free_size for size in x.shape[1:])))
        if values.ndim >= 4:
            values *= 255
        elif "int" in x.dtype and words:
            values *= words - 1
        inputs[name] = (values if "float" in x.dtype else values.round()).astype(x.dtype)
    return inputs


def _rows(model: keras.Model, sample: Any, batch: int) -> Arrays:
    """The first rows of the user's sample, repeated if it has too few."""
    return {
        name: np.take(np.asarray(values, x.dtype), range(batch), axis=0, mode="wrap")
        for (name, x), values in zip(named_inputs(model).items(), tree.flatten(sample), strict=True)
    }


def _difference(expected: np.ndarray, actual: np.ndarray | None) -> str | None:
    if actual is None:
        return "is missing"
    if actual.shape != expected.shape:
        return f"has the shape {actual.shape}, where `predict` gives {expected.shape}"
    is_whole = expected.dtype.kind in "biu"
    expected, actual = expected.astype("float64"), actual.astype("float64")
    allowed = 0 if is_whole else _TOLERANCE * np.abs(expected).max(initial=0) + 1e-12
    gap = np.abs(actual - expected).max(initial=0)
    return None if gap <= allowed else f"differs from `predict` by {gap:.3g}"
