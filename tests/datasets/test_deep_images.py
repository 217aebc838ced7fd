"""16-bit and float images."""

import cv2
import numpy as np
import pytest
from PIL import Image

from keras_spatial.datasets import read_image, read_images

RAMP = np.linspace(0, 1, 64 * 64).reshape(64, 64)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0, 4095, "uint16"),
        (3500, 3900, "uint16"),
        (0, 65535, "uint16"),
        (-1000, 3000, "int32"),
        (0, 1, "float32"),
        (293.1, 310.4, "float32"),
    ],
)
def test_any_range_gives_full_contrast_despite_a_hot_pixel(low, high, dtype, tmp_path):
    values = (low + RAMP * (high - low)).astype(dtype)
    values[-1, -1] = 65535
    Image.fromarray(values).save(tmp_path / "a.tif")
    image = read_image(tmp_path / "a.tif")
    np.testing.assert_allclose(image[..., 0], RAMP * 255, atol=2)
    np.testing.assert_array_equal(read_images(tmp_path, 64).images[0], image)


def test_a_wide_range_keeps_its_scale_and_noise_stays_faint():
    wide = np.rint(20 + RAMP * 200).astype("uint16")
    np.testing.assert_array_equal(read_image(Image.fromarray(wide * 257))[..., 0], wide)
    noise = (RAMP > 0.5).astype("uint16")
    assert read_image(Image.fromarray(noise)).max() < 5
    assert read_image(Image.fromarray(noise + 60000)).min() > 225


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_12_bits_of_colour(name, tmp_path):
    colours = np.stack([RAMP, RAMP / 2, 1 - RAMP], axis=-1)
    cv2.imwrite(str(tmp_path / name), (colours[..., ::-1] * 4095).astype("uint16"))
    np.testing.assert_allclose(read_image(tmp_path / name), colours * 255, atol=2)
