import itertools

import numpy as np
import pytest
from PIL import Image

import keras_spatial as ks

LABELS = ["person", "potted plant", "$dog$"]


def crowd(count):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 2700, (1, count, 2))
    return {
        "boxes": np.concatenate([corners, corners + 300], axis=-1),
        "labels": rng.integers(0, 3, (1, count)),
        "confidence": rng.uniform(0.5, 0.99, (1, count)),
    }


@pytest.mark.parametrize("as_file", [True, False])
def test_a_large_photo_is_kept_as_a_thumbnail_under_boxes_in_its_own_pixels(as_file, tmp_path):
    photo = np.zeros((4000, 3000, 3), "uint8")
    photo[1000:2000, 600:1200] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side, as a phone does
    Image.fromarray(np.rot90(photo)).save(tmp_path / "a.jpg", exif=exif)
    found = {"boxes": np.array([[[600, 1000, 1200, 2000]]]), "labels": np.array([[0]])}
    (ax,) = ks.plots.boxes([tmp_path / "a.jpg" if as_file else photo], found, LABELS).axes
    kept = ax.images[0].get_array()
    assert kept.nbytes < photo.nbytes / 7
    assert tuple(ax.images[0].get_extent()) == (0, 3000, 4000, 0)
    y, x = np.multiply(np.nonzero(kept[..., 0] > 127), 4000 / len(kept))
    assert ax.patches[0].get_bbox().extents == pytest.approx(
        [*map(min, (x, y)), *map(max, (x, y))], abs=5
    )
    assert ax.patches[0].get_linewidth() >= 2


@pytest.mark.parametrize("count", [12, 300])
def test_captions_stay_apart_and_inside_with_the_most_confident_first(count):
    found = crowd(count)
    found["confidence"][0, 5] = 1
    figure = ks.plots.boxes([np.zeros((3000, 4000, 3), "uint8")], found, LABELS)
    figure.draw_without_rendering()
    (ax,) = figure.axes
    captions = [text.get_window_extent() for text in ax.texts]
    assert len(captions) >= 12 and ax.texts[0].get_text().endswith("(100%)")
    assert not any(a.overlaps(b) for a, b in itertools.combinations(captions, 2))
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in captions)
    assert sum(not patch.get_fill() for patch in ax.patches) == count
    assert [text.get_text() for text in figure.legends[0].get_texts()] == LABELS


@pytest.mark.parametrize(
    ("images", "message"),
    [("a.jpg", "must be a list"), (["a.jpg"] * 2, "2 images and 1 rows"), ([[0]], r"\(H, W, 3\)")],
)
def test_wrong_images(images, message):
    with pytest.raises(ValueError, match=message):
        ks.plots.boxes(images, crowd(1), LABELS)
