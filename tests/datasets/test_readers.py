import numpy as np
import pytest
from PIL import Image

from keras_spatial.datasets import read_image
from keras_spatial.datasets.arrays import read_vqa_arrays

RED_THEN_BLUE = np.repeat([[[255, 0, 0]] * 16 + [[0, 0, 255]] * 16], 16, axis=0).astype("uint8")


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGB", "bmp"), ("P", "gif"), ("RGBA", "PNG"), ("CMYK", "tif"), ("CMYK", "JPEG")],
)
def test_every_mode_gives_true_colours(tmp_path, mode, suffix):
    Image.fromarray(RED_THEN_BLUE).convert(mode).save(tmp_path / f"a.b.{suffix}")
    np.testing.assert_allclose(read_image(tmp_path / f"a.b.{suffix}"), RED_THEN_BLUE, atol=3)


@pytest.mark.parametrize(
    "grey", [np.uint8(51), np.uint16(51 * 257), np.float32(0.2), np.float32(51)]
)
def test_grey_is_scaled_by_its_depth(tmp_path, grey):
    Image.fromarray(np.full((2, 3), grey)).save(tmp_path / "grey.tif")
    assert read_image(tmp_path / "grey.tif").tolist() == [[[51] * 3] * 3] * 2


def test_transparent_parts_show_the_background(tmp_path):
    Image.new("RGBA", (1, 1), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert read_image(tmp_path / "clear.png").tolist() == [[[255, 255, 255]]]


def test_a_phone_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RED_THEN_BLUE)).save(tmp_path / "photo.png", exif=exif)
    assert (read_image(tmp_path / "photo.png") == RED_THEN_BLUE).all()


def test_fitting_keeps_proportions(tmp_path):
    Image.fromarray(RED_THEN_BLUE).save(tmp_path / "wide.png")
    left_column = read_image(tmp_path / "wide.png", 8)[:, 0].tolist()
    assert left_column == [[255, 255, 255]] * 2 + [[255, 0, 0]] * 4 + [[255, 255, 255]] * 2


@pytest.mark.parametrize("keep", [0, 10, 60])
def test_a_broken_picture_is_named(tmp_path, keep):
    path = tmp_path / "broken.png"
    Image.fromarray(RED_THEN_BLUE).save(path)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ValueError, match=r"broken\.png cannot be read"):
        read_image(path)


GOOD = {"image": np.zeros((3, 4, 4, 3)), "question": np.ones((3, 2)), "answer": ["b", "a ", "b"]}


def test_answers_may_be_words_or_indices(tmp_path):
    np.savez(tmp_path / "words.npz", **GOOD)
    np.savez(tmp_path / "indices.npz", **{**GOOD, "answer": [1.0, 0, 1], "labels": ["a", "b"]})
    for name in ("words.npz", "indices.npz"):
        data = read_vqa_arrays(tmp_path / name)
        assert (data.targets.tolist(), data.labels) == ([1, 0, 1], ["a", "b"])
        assert data.relabelled(["b", "c", "a"]).targets.tolist() == [0, 2, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": np.zeros((3, 3, 4, 4))}, r"\(N, H, W, 3\)"),
        ({"image": np.full((3, 4, 4, 3), -1.0)}, "0-255"),
        ({"question": np.full((3, 2), np.nan)}, "NaN"),
        ({"question": ["why?"] * 3}, "must hold numbers"),
        ({"question": np.ones((2, 2))}, r"\(3, L\)"),
        ({"answer": ["a", "b"]}, r"shape \(3,\)"),
        ({"answer": [0, 1, 0]}, "needs a `labels` array"),
        ({"answer": [0, 1, 2], "labels": ["a", "b"]}, "Found: 2"),
        ({"answer": np.array([{}] * 3)}, "no object arrays"),
    ],
)
def test_bad_arrays_are_refused_by_name(tmp_path, changes, message):
    np.savez(tmp_path / "data.npz", **{**GOOD, **changes})
    with pytest.raises(ValueError, match=rf"data\.npz.*{message}"):
        read_vqa_arrays(tmp_path / "data.npz")
