import keras
import numpy as np
import pytest
import references
from helpers import assert_close, normal, to_numpy

from keras_spatial.layers import AddCoords


def test_each_axis_runs_over_its_own_length():
    output = to_numpy(AddCoords()(np.full((1, 2, 3, 1), 7, "uint8")))[0]
    assert output[..., 0].tolist() == [[7, 7, 7], [7, 7, 7]]
    assert output[..., 1].tolist() == [[-1, -1, -1], [1, 1, 1]]
    assert output[..., 2].tolist() == [[-1, 0, 1], [-1, 0, 1]]


def test_r_is_minus_one_at_the_centre_and_one_in_every_corner():
    edge = np.sqrt(2) - 1
    r = AddCoords(with_r=True)(np.zeros((1, 3, 3, 1)))[0, :, :, -1]
    assert_close(r, [[1, edge, 1], [edge, -1, edge], [1, edge, 1]])


@pytest.mark.parametrize("sizes", [(1,), (6,), (1, 1), (1, 4), (5, 2), (2, 1, 3), (3, 4, 5)])
@pytest.mark.parametrize("with_r", [False, True])
def test_matches_the_reference_in_both_layouts(sizes, with_r):
    maps = normal(2, *sizes, 3)
    expected = references.add_coords(maps, with_r)
    assert_close(AddCoords(with_r)(maps), expected)
    first = AddCoords(with_r, data_format="channels_first")
    assert_close(first(np.moveaxis(maps, -1, 1)), np.moveaxis(expected, -1, 1))


def test_sizes_may_be_unknown_until_run_time():
    model = keras.Sequential([keras.Input((None, None, 2)), AddCoords(with_r=True)])
    assert model.output_shape == (None, None, None, 5)
    for maps in (normal(2, 3, 4, 2), normal(1, 5, 2, 2), normal(3, 1, 7, 2)):
        assert_close(model.predict(maps, verbose=0), references.add_coords(maps, with_r=True))


def test_refuses_what_cannot_apply():
    for shape in [(2, 3), (2, 1, 1, 1, 1, 3)]:
        with pytest.raises(ValueError, match="one to three spatial axes"):
            AddCoords()(np.zeros(shape))
    with pytest.raises(ValueError, match="data_format='NHWC'"):
        AddCoords(data_format="NHWC")
