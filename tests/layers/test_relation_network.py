import sys

import keras
import numpy as np
import pytest
import references
from helpers import assert_close, normal, randomise, run_python, to_numpy

from keras_spatial.layers import ObjectPooling, RelationNetwork, SelectObject

OBJECTS, CONTEXT = normal(2, 7, 4), normal(2, 3)
EVERYTHING = {"position_dims": 2, "pooling": "both", "heads": 2}


def built(*arguments, **options):
    layer = RelationNetwork((8, 6), (5, 3), **options)
    layer(*arguments)
    randomise(layer)
    return layer


def test_default_is_the_papers_equation():
    layer = RelationNetwork()
    output = layer(OBJECTS, CONTEXT)
    assert [dense.units for dense in layer.g] == [256] * 4
    expected = [references.relation_network(layer, *x) for x in zip(OBJECTS, CONTEXT, strict=True)]
    assert_close(output, expected)


def test_a_case_small_enough_to_check_by_eye():
    layer = RelationNetwork(g_units=[1], f_units=[])
    objects = np.array([[[1.0], [2.0], [5.0]]])
    layer(objects)
    layer.set_weights([np.array([[-1.0], [1.0]]), np.zeros(1)])  # g = relu(o_j - o_i)
    assert_close(layer(objects), [[(2 - 1) + (5 - 1) + (5 - 2)]])


@pytest.mark.parametrize("seed", range(12))
def test_random_mixes_of_options_match_the_double_loop(seed):
    rng = np.random.default_rng(seed)
    pooling = ("sum", "attention", "both")[seed % 3]
    layer = built(
        OBJECTS,
        CONTEXT,
        pooling=pooling,
        heads=1 if pooling == "sum" else 2,
        self_pairs=bool(seed % 2),
        position_dims=int(rng.integers(3)),
        chunk_size=(1, 21, 4096, 15)[seed % 4],
    )
    questions = normal(2, 3, 3)
    mask = rng.random((2, 7)) < 0.8 if rng.random() < 0.6 else None
    pair_mask = rng.random((2, 7, 7)) < 0.6 if rng.random() < 0.6 else None

    def expected(sample, question):
        def keep(i, j):
            return (
                (layer.self_pairs or i != j)
                and (mask is None or (mask[sample, i] and mask[sample, j]))
                and (pair_mask is None or pair_mask[sample, i, j])
            )

        return references.relation_network(layer, OBJECTS[sample], question, keep=keep)

    output = layer(OBJECTS, questions, pair_mask=pair_mask, objects_mask=mask)
    assert_close(output, [[expected(b, q) for q in questions[b]] for b in range(2)])


def test_a_subject_against_all():
    layer = built(OBJECTS, CONTEXT, **EVERYTHING)
    subjects = normal(2, 3, 4)
    expected = [
        [references.relation_network(layer, OBJECTS[b], CONTEXT[b], s) for s in subjects[b]]
        for b in range(2)
    ]
    assert_close(layer(OBJECTS, CONTEXT, subjects), expected)
    assert_close(layer(OBJECTS, CONTEXT, subjects[:, 1]), np.array(expected)[:, 1])


@pytest.mark.parametrize("sizes", [(2, 3), (2, 1, 3)])
def test_cells_are_tagged_with_their_position(sizes):
    maps = normal(2, *sizes, 4)
    layer = built(maps)
    cells = references.add_coords(maps).reshape(2, 6, -1)
    assert_close(layer(maps), [references.relation_network(layer, x) for x in cells])


@pytest.mark.parametrize("options", [{}, {**EVERYTHING, "self_pairs": False, "chunk_size": 20}])
def test_order_and_masked_padding_do_not_matter(options):
    layer = built(OBJECTS, CONTEXT, **options)
    expected = to_numpy(layer(OBJECTS, CONTEXT))
    order = np.random.default_rng(0).permutation(10)
    padded = np.pad(OBJECTS, ((0, 0), (0, 3), (0, 0)), constant_values=np.nan)[:, order]
    mask = np.tile(order < 7, (2, 1))
    assert_close(layer(OBJECTS[:, order[order < 7]], CONTEXT), expected)
    assert_close(layer(padded, CONTEXT, mask=mask), expected)


def test_an_empty_set_pools_to_zero():
    layer = RelationNetwork((8,), (), chunk_size=10, **EVERYTHING)
    assert_close(layer(OBJECTS, mask=np.zeros((2, 7), bool)), np.zeros((2, 24)))


@pytest.mark.parametrize("count", [7, None])
def test_chunks_give_the_same_gradients(count):
    def step(chunk_size, count):
        keras.utils.set_random_seed(1)
        objects, context = keras.Input((count, 4)), keras.Input((3,))
        layer = RelationNetwork((8, 6), (3,), chunk_size=chunk_size, **EVERYTHING)
        x = keras.layers.Dense(4)(keras.layers.Masking()(objects))
        model = keras.Model([objects, context], layer(x, context))
        model.compile(keras.optimizers.SGD(0.01), "mse")
        padded = OBJECTS * (np.arange(7) < [[7], [5]])[..., None]
        model.fit([padded, CONTEXT], normal(2, 3), shuffle=False, verbose=0)
        return model.get_weights()

    for chunked, whole in zip(step(21, count), step(4096, 7), strict=True):
        assert_close(chunked, whole)


def test_the_number_of_objects_may_change_between_calls():
    layer = RelationNetwork((8, 6), (3,), self_pairs=False, **EVERYTHING)
    model = keras.Sequential([keras.Input((None, 4)), layer])
    for count in (3, 5, 20):
        objects = normal(1, count, 4)
        expected = references.relation_network(layer, objects[0], keep=lambda i, j: i != j)
        assert_close(model.predict(objects, verbose=0)[0], expected)


@pytest.mark.slow
def test_2000_objects_train_in_under_2_gb(monkeypatch):
    monkeypatch.delenv("XLA_FLAGS")  # compile as for a user
    code = """
        import pathlib, re, keras, numpy as np, keras_spatial as ks
        layer = ks.layers.RelationNetwork(g_units=[256] * 4, f_units=[1])
        model = keras.Sequential([keras.Input((2000, 32)), keras.layers.Dense(32), layer])
        model.compile("adam", "mae")
        before = model.get_weights()[0].copy()
        model.fit(np.random.default_rng(0).normal(size=(1, 2000, 32)), np.ones((1, 1)), verbose=0)
        assert np.abs(model.get_weights()[0] - before).max() > 0
        print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
    """
    if sys.platform != "linux":
        pytest.skip("Reads the peak memory from /proc.")
    assert int(run_python(code)) * 1024 < 2e9


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"g_units": ()}, {}, "at least one layer"),
        ({"g_units": 256}, {}, "g_units=256"),
        ({"pooling": "mean"}, {}, "pooling='mean'"),
        ({"heads": 4}, {}, "needs pooling="),
        ({"position_dims": 5}, {}, "position_dims=5"),
        ({"self_pairs": False}, {"subject": normal(2, 4)}, "cannot apply"),
        ({}, {"subject": normal(2, 5)}, r"`subject` of shape \(batch, 4\)"),
        ({}, {"pair_mask": np.ones((7, 7), bool)}, r"\(batch, 7, 7\)"),
        ({}, {"mask": np.ones((2, 7, 1), bool)}, "without the last axis"),
    ],
)
def test_refuses_what_cannot_apply(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        RelationNetwork(**options)(OBJECTS, **arguments)


def test_a_context_cannot_come_or_go_after_building():
    with pytest.raises(ValueError, match="received none"):
        built(OBJECTS, CONTEXT)(OBJECTS)
    with pytest.raises(ValueError, match="`context`"):
        built(OBJECTS)(OBJECTS, CONTEXT)


def test_object_pooling_finds_a_place_between_cells():
    maps = np.zeros((1, 3, 5, 1), "float32")
    maps[0, 0, 3:] = 1
    layer = ObjectPooling(1, extent=2.0)
    layer(maps)
    layer.queries.assign(np.full((1, 1), 50.0))
    assert_close(layer(maps)[0, 0, -2:], [-2.0, 1.5])


def test_select_object_picks_by_features_wherever_the_object_stands():
    objects = np.array([[[1, 0, 3], [0, 1, 4]], [[0, 1, 5], [1, 0, 6]]], "float32")
    query = np.array([[0, 1], [0, 1]], "float32")
    layer = SelectObject()
    layer(objects, query)
    layer.set_weights([50 * np.eye(2, 3)])
    assert_close(layer(objects, query), [[0, 1, 4], [0, 1, 5]])
