"""Reading users' examples from NumPy `.npz` files."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_spatial.datasets.array_batches import ArrayBatches
from keras_spatial.datasets.class_names import normalised
from keras_spatial.files import PathLike
from keras_spatial.ops.pixels import BRIGHTEST_UNIT_PIXEL

MAX_BYTES = 8 * 2**30
"""The most that the arrays may take once unpacked."""
_WIDEST_STANDARDISED = 32  # standard deviations


def read_vqa_arrays(path: PathLike) -> ArrayBatches:
    """Read and check a file with the arrays `image`, `question` and `answer`.

    `answer` holds words, or else indices into a fourth array of words, `labels`.
    """
    arrays = read_npz(Path(path).expanduser())
    try:
        return _checked(arrays)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@dataclass(frozen=True)
class Form:
    """What one example in an array must be: its shape, and numbers from 0 to `largest`."""

    shape: tuple[int, ...]
    largest: float


def read_examples(path: PathLike, forms: dict[str, Form]) -> list[np.ndarray]:
    """Read and check the named arrays, which have a row per example, as float32."""
    arrays = read_npz(Path(path).expanduser())
    if not set(forms) <= set(arrays):
        raise ValueError(f"{path}: expected the arrays {list(forms)}. Found: {list(arrays)}")
    count = len(np.atleast_1d(arrays[next(iter(forms))]))
    for name, form in forms.items():
        values, shape = arrays[name], (count, *form.shape)
        if not count or values.dtype.kind not in "biuf" or values.shape not in (shape, shape[:3]):
            raise ValueError(
                f"{path}: `{name}` must be numbers in the shape {shape}, with at least one row. "
                f"Found: {values.dtype} {values.shape}"
            )
        if not 0 <= values.min() <= values.max() <= form.largest:
            raise ValueError(
                f"{path}: `{name}` must be in 0-{form.largest}. "
                f"Found: {values.min():g} to {values.max():g}"
            )
    return [arrays[name].reshape(-1, *form.shape).astype("float32") for name, form in forms.items()]


def read_npz(path: Path) -> dict[str, np.ndarray]:
    if not path.exists():
        raise FileNotFoundError(f"The data file {path} does not exist.")
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > MAX_BYTES:
            raise ValueError(f"it unpacks to {size:,} bytes, and the limit is {MAX_BYTES:,}")
        with np.load(path, allow_pickle=False) as file:
            return {name: np.asarray(file[name]) for name in file}
    except (OSError, EOFError, MemoryError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} cannot be read ({error}). Expected a file from `numpy.savez`, "
            "with no object arrays."
        ) from error


def check_pixels(images: np.ndarray, name: str) -> None:
    """Refuse images that are normalised or have more than 8 bits."""
    if images.dtype == "uint8":
        return
    low, high = float(images.min()), float(images.max())
    # Resizing with a cubic filter overshoots a little, in proportion to the brightest pixel.
    is_standardised = low < 0 and BRIGHTEST_UNIT_PIXEL < high < _WIDEST_STANDARDISED
    if is_standardised or low < -high / 3 or high > 255 * BRIGHTEST_UNIT_PIXEL:
        raise ValueError(
            f"{name} must be in 0-255 or 0-1, since a model normalises images itself. "
            f"Received: values from {low:.4g} to {high:.4g}"
        )


def _checked(arrays: dict[str, np.ndarray]) -> ArrayBatches:
    if not {"image", "question", "answer"} <= set(arrays):
        raise ValueError(f"expected the arrays image, question and answer. Found: {list(arrays)}")
    image, question, answer = arrays["image"], arrays["question"], arrays["answer"]
    for name, values in (("image", image), ("question", question)):
        if values.dtype.kind not in "biuf" or not values.size:
            raise ValueError(f"`{name}` must hold numbers. Found: {values.size} of {values.dtype}")
        if not np.isfinite([values.min(), values.max()]).all():
            raise ValueError(f"`{name}` has values that are NaN or infinite.")
    if image.ndim != 4 or image.shape[-1] != 3:
        raise ValueError(f"`image` must have the shape (N, H, W, 3). Found: {image.shape}")
    check_pixels(image, "`image`")
    if question.ndim not in (2, 3) or len(question) != len(image):
        raise ValueError(
            f"`question` must have the shape ({len(image)}, L) or ({len(image)}, Q, L). "
            f"Found: {question.shape}"
        )
    if answer.shape != question.shape[:-1]:
        raise ValueError(
            f"`answer` must have the shape {question.shape[:-1]}. Found: {answer.shape}"
        )
    inputs = {"image": image, "question": question.astype("float32")}
    return ArrayBatches(inputs, *_indexed(answer, arrays.get("labels")), shuffle=False)


def _indexed(answer: np.ndarray, labels: np.ndarray | None) -> tuple[np.ndarray, list[str]]:
    if answer.dtype.kind in "US":
        names, index = np.unique(np.vectorize(normalised)(answer.astype(str)), return_inverse=True)
        return index.reshape(answer.shape).astype("int32"), names.tolist()
    if labels is None:
        raise ValueError(
            "`answer` holds numbers, so the file needs a `labels` array that names them. "
            "Or store the answers as words."
        )
    if wrong := answer[~np.isin(answer, np.arange(labels.size))][:1].tolist():
        raise ValueError(f"`answer` must index the {labels.size} `labels`. Found: {wrong[0]}")
    return answer.astype("int32"), labels.ravel().astype(str).tolist()
