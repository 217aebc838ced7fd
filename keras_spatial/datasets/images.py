"""Reading picture files as RGB, 0-255."""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from keras_spatial.common import ImageSize, check_image_size
from keras_spatial.files import PathLike

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "PPM")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif"),
    *(".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm", ".pbm"),
)


Picture = str | os.PathLike | Image.Image
"""A file, or one that Pillow has opened."""


def read_image(
    path: Picture,
    image_size: ImageSize | None = None,
    *,
    crop: bool = False,
    background: str = "white",
) -> np.ndarray:
    """Return a picture as upright `(H, W, 3)` uint8 RGB, whatever its mode and bit depth.

    Pillow's limit on size applies: about 179 million pixels.

    Args:
        path: A JPEG, PNG, BMP, GIF, TIFF, WebP, AVIF or Netpbm file, or a Pillow image.
        image_size: If given, the picture is scaled to fit and centred, keeping its proportions.
        crop: Fill `image_size` and cut off what is over, in place of fitting inside it.
        background: The colour behind transparent parts, and around a picture that was fitted.
    """
    size = None if image_size is None else check_image_size(image_size)[::-1]
    if isinstance(path, Image.Image):
        picture = _to_rgb(ImageOps.exif_transpose(path), background)
    else:
        picture, _ = open_picture(path, size and 2 * max(size), background)
    if size:
        picture = (
            ImageOps.fit(picture, size) if crop else ImageOps.pad(picture, size, color=background)
        )
    return np.array(picture)


def open_picture(
    path: PathLike, needed_side: int | None = None, background: str = "white"
) -> tuple[Image.Image, tuple[int, int]]:
    """Return a picture as upright RGB, and its full `(width, height)` that way up.

    A large JPEG comes back smaller, with no side under `needed_side`, which decodes much faster.
    """
    try:
        with Image.open(Path(path).expanduser(), formats=_FORMATS) as stored:
            width, height = stored.size
            if needed_side:
                stored.draft(None, (needed_side,) * 2)
            before = stored.size
            picture = _to_rgb(ImageOps.exif_transpose(stored), background)
    except FileNotFoundError:
        raise FileNotFoundError(f"The picture {path} does not exist.") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as a picture: {error}") from error
    return picture, (width, height) if picture.size == before else (height, width)


def _to_rgb(picture: Image.Image, background: str) -> Image.Image:
    # Pillow's own conversion would clip 16-bit grey to white, and round 0-1 floats to black.
    if picture.mode.startswith("I") or picture.mode == "F":
        values = np.asarray(picture, "float32")
        white = 65535 if picture.mode != "F" else 1 if values.max() <= 1 else 255
        if values.min() < 0 or values.max() > white:
            raise ValueError(f"its values are outside 0-{white}. Save it with 8 or 16 bits.")
        picture = Image.fromarray(np.rint(values * (255 / white)).astype("uint8"))
    if picture.has_transparency_data:
        canvas = Image.new("RGBA", picture.size, background)
        picture = Image.alpha_composite(canvas, picture.convert("RGBA"))
    return picture.convert("RGB")
