"""Reading image files as RGB, 0-255."""

import math
import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps

from keras_spatial.common import ImageSize, check_image_size
from keras_spatial.ops.pixels import BRIGHTEST_UNIT_PIXEL

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif"),
    *(".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm", ".pbm"),
)
_OUTLIERS = 0.001  # of the pixels at each end, such as hot and dead ones
_LEAST_SPAN = 64
_SWAPPED_BYTES = {"RGB;16B": "RGB;16L", "RGB;16L": "RGB;16B", "RGB;16N": "RGB;16B"}


ImageSource = str | os.PathLike | Image.Image
"""A file, or one that Pillow has opened."""


def read_image(
    path: ImageSource | np.ndarray,
    image_size: ImageSize | None = None,
    *,
    crop: bool = False,
    background: str = "white",
) -> np.ndarray:
    """Return an image as upright `(H, W, 3)` uint8 RGB, whatever its mode and bit depth.

    A 16-bit or float image that uses at most half of its range is stretched to 0-255, by its own
    values. Pillow's limit on size applies: about 179 million pixels.

    Args:
        path: A JPEG, PNG, BMP, GIF, TIFF, WebP, AVIF or Netpbm file, a Pillow image, or
            pixels in 0-255 or 0-1.
        image_size: If given, the image is scaled to fit and centred, keeping its proportions.
        crop: Fill `image_size` and cut off what is over, in place of fitting inside it.
        background: The colour behind transparent parts, and around an image that was fitted.

    Returns:
        The pixels.

    >>> read_image(Image.new("L", (30, 20)), 8).shape
    (8, 8, 3)
    """
    size = None if image_size is None else check_image_size(image_size)[::-1]
    image, _ = open_image(path, size and 2 * max(size), background)
    if size:
        image = ImageOps.fit(image, size) if crop else ImageOps.pad(image, size, color=background)
    return np.array(image)


def open_image(
    path: ImageSource | np.ndarray, needed_side: int | None = None, background: str = "white"
) -> tuple[Image.Image, tuple[int, int]]:
    """Return an image as upright RGB, and its full `(width, height)` that way up.

    A large JPEG comes back smaller, with no side under `needed_side`, which decodes much faster.
    """
    if isinstance(path, np.ndarray):
        white = 1 if path.dtype.kind == "f" and path.max() <= BRIGHTEST_UNIT_PIXEL else 255
        pixels = path if path.dtype == "uint8" else np.rint(path * (255 / white)).clip(0, 255)
        path = Image.fromarray(pixels.astype("uint8"))
    if isinstance(path, Image.Image):
        image = _to_rgb(ImageOps.exif_transpose(path), background)
        return image, image.size
    file = Path(path).expanduser()
    try:
        with Image.open(file, formats=_FORMATS) as stored:
            width, height = stored.size
            if needed_side:
                stored.draft(None, (needed_side,) * 2)
            before = stored.size
            image = _to_rgb(ImageOps.exif_transpose(_with_all_bits(file, stored)), background)
    except FileNotFoundError:
        raise FileNotFoundError(f"The image {path} does not exist.") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from error
    return image, (width, height) if image.size == before else (height, width)


def _to_rgb(image: Image.Image, background: str) -> Image.Image:
    # Pillow's own conversion would clip 16-bit grey to white, and round 0-1 floats to black.
    if image.mode.startswith("I") or image.mode == "F":
        image = Image.fromarray(_to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        canvas = Image.new("RGBA", image.size, background)
        image = Image.alpha_composite(canvas, image.convert("RGBA"))
    return image.convert("RGB")


def _to_8_bits(values: np.ndarray) -> np.ndarray:
    """Keep the scale of an image that uses most of its type's range, and stretch any other."""
    is_float = values.dtype.kind == "f"
    finite = values[np.isfinite(values)].astype("float32")
    if not finite.size:
        raise ValueError("none of its values is a finite number.")
    outliers = min(math.ceil(finite.size * _OUTLIERS), finite.size // 8)
    ends = [outliers, finite.size - 1 - outliers]
    low, high = np.partition(finite, ends)[ends].tolist()
    white = 65535 if not is_float else 1 if high <= 1 else 255
    if low >= 0 and high <= white and high - low > white / 2:
        low, high = 0, white
    # An almost flat image keeps its brightness, and its noise is not blown up.
    span = (high - low or white) if is_float else max(high - low, _LEAST_SPAN)
    black = low - (span - (high - low)) * min(max(low / white, 0), 1)
    scaled = (values.astype("float32") - black) * (255 / span)
    return np.rint(np.nan_to_num(scaled).clip(0, 255)).astype("uint8")


def _with_all_bits(path: Path, stored: ImageFile.ImageFile) -> Image.Image:
    """Pillow keeps only the high bytes of 16-bit colour. Their order swapped, it keeps the low."""
    layouts = [tile.args if isinstance(tile.args, tuple) else (tile.args,) for tile in stored.tile]
    if not layouts or not (swapped := _SWAPPED_BYTES.get(layouts[0][0])):
        return stored
    with Image.open(path) as again:
        pairs = zip(again.tile, layouts, strict=True)
        again.tile = [tile._replace(args=(swapped, *layout[1:])) for tile, layout in pairs]
        values = np.asarray(ImageOps.exif_transpose(stored), "uint16") << 8
        values |= np.asarray(ImageOps.exif_transpose(again))
    return Image.fromarray(_to_8_bits(values))
