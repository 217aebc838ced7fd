import numpy as np
import pytest

from keras_spatial.datasets import not_so_clevr, two_shapes
from keras_spatial.datasets.two_shapes_scores import find_shapes, score_shapes


@pytest.mark.parametrize(("split", "tested"), [("uniform", 627), ("quadrant", 784)])
def test_not_so_clevr_has_every_square_once(split, tested):
    train, test = not_so_clevr(split)
    assert len(test["centre"]) == tested
    centres = [tuple(centre) for part in (train, test) for centre in part["centre"].tolist()]
    assert sorted(centres) == [(x, y) for x in range(4, 60) for y in range(4, 60)]
    assert (test["centre"] >= 32).all() == (split == "quadrant")
    for row in range(0, tested, 37):
        x, y = test["centre"][row].astype(int)
        square = np.zeros((64, 64, 1))
        square[y - 4 : y + 5, x - 4 : x + 5] = 1
        assert (test["image"][row] == square).all()
        assert np.argwhere(test["onehot"][row]).tolist() == [[y, x, 0]]
        assert test["onehot"][row].argmax() == test["pixel"][row]


def test_two_shapes_are_whole_and_uniform():
    images = two_shapes(3000, seed=1)
    assert (images == two_shapes(3000, seed=1)).all()
    assert set(np.unique(images)) == {0, 255}
    assert not images[..., 1].any()
    lit = images[..., ::2] > 0
    assert set(np.unique(lit.sum(axis=(1, 2)))) == {80, 100}
    for axis in (1, 2):
        assert (lit.any(axis).sum(1) == 10).all()
        counts = np.bincount(lit.any(axis).argmax(1).ravel())
        assert len(counts) == 55
        assert 70 < counts.min() < counts.max() < 150


def test_real_pictures_score_as_real():
    expected = {"valid": 1, "red_cells": 49, "blue_cells": 49, "distance_ks": 0}
    scores = score_shapes(two_shapes(2000, seed=1))
    assert scores == pytest.approx({**expected, "squares": 0.5, "circles": 0.5}, abs=0.04)


def test_the_scores_catch_each_kind_of_failure():
    images = np.zeros((6, 64, 64, 3), "uint8")
    images[:, 10:20, 30:40, 0] = images[:, 40:50, 5:15, 2] = 255
    images[1, 0, 0, 0] = 255  # a speck
    images[2, ..., 2] = 0  # no blue
    images[3, 10:24, 30:40, 0] = 255  # too tall
    images[4, 10:14, 30:40, 0] = 0  # too short
    images[5, 12, 32, 1] = 255  # green
    shapes = find_shapes(images)
    assert shapes.valid.tolist() == [True] + [False] * 5
    assert shapes.centres.tolist() == [[[34.5, 14.5], [9.5, 44.5]]]
    assert score_shapes(images)["red_cells"] == 1
    assert score_shapes(images[1:])["valid"] == 0

    glued = two_shapes(500)
    glued[..., 2] = glued[..., 0]
    assert score_shapes(glued)["distance_ks"] > 0.9
