"""Permutations, tiles, the CFN, and what comes of pretraining."""

import itertools

import keras
import numpy as np
import pytest
from helpers import assert_close, default_backend_only, normal, randomise, to_numpy, unpacked
from PIL import Image

import keras_spatial as ks

NO_CURES = {"gap": 0, "normalize": False, "grey_share": 0, "channel_shift": 0}
STILL = {**NO_CURES, "zoom": 1.0, "flip": False}


def small(**options):
    sizes = {"width": 2, "tile_size": 8, "permutations": 20, "puzzles_per_image": 4}
    return ks.models.jigsaw_pretrainer(**{**sizes, **options})


def noise(count, size=39):
    return np.random.default_rng(0).integers(256, size=(count, size, size, 3), dtype="uint8")


def slopes(count):
    """Pictures whose colour tells the place."""
    y, x = np.mgrid[:24, :24]
    return (np.stack([10 * y, 10 * x, 0 * x], -1) + noise(count, 24) // 16).astype("uint8")


def distances(table):
    return (table[:, None] != table).sum(-1)[np.triu_indices(len(table), 1)]


@pytest.mark.parametrize(
    ("n", "grid", "least"),
    [(1000, 3, 6), (1512, 3, 6), (100, 3, 7), (2000, 3, 4), (24, 2, 2), (4, 2, 4), (200, 4, 12)],
)
def test_permutations_lie_far_apart(n, grid, least):
    table = ks.datasets.jigsaw_permutations(n, grid)
    assert (np.sort(table) == np.arange(grid**2)).all()
    assert table.shape == (n, grid**2)
    assert table[0].tolist() == [*range(grid**2)]
    assert distances(table).min() >= least
    assert distances(table).mean() >= grid**2 - 1


@pytest.mark.parametrize(("n", "grid"), [(25, 2), (362_881, 3), (1, 3), (5, 1), (5, 11)])
def test_impossible_permutations_are_refused(n, grid):
    with pytest.raises(ValueError, match="Received"):
        ks.datasets.jigsaw_permutations(n, grid)


def test_cells_are_numbered_row_by_row():
    numbered = np.kron(np.arange(9).reshape(3, 3), np.ones((8, 8)))[..., None].repeat(3, -1) * 20
    model = small(**STILL)
    order = np.array([1, 2, 0, 5, 3, 4, 8, 6, 7])
    tiles = to_numpy(model.tiles(ks.datasets.shuffle_cells(numbered, order)[None]))
    assert_close(tiles[0], np.broadcast_to(20 * order[:, None, None, None], (9, 8, 8, 3)), 1e-3)


def test_pair_scores_match_a_sum_over_pairs():
    table = list(itertools.permutations(range(3)))[1:]
    layer = ks.layers.CFN(keras.layers.Identity(), table, tile_units=4, head_units=(5,))
    tiles = normal(1, 3, 2)
    layer(tiles)
    randomise(layer, 1.0)
    w0, b0, w1, b1, w2, b2 = (weight.numpy() for weight in layer.trainable_weights)
    features = np.maximum(tiles[0] @ w0 + b0, 0)

    def fit(a, b, i, j):
        return (np.maximum(np.r_[features[a], features[b]] @ w1 + b1, 0) @ w2 + b2)[3 * i + j]

    pairs = list(itertools.permutations(range(3), 2))
    expected = [sum(fit(a, b, places[a], places[b]) for a, b in pairs) / 3 for places in table]
    assert_close(layer(tiles)[0], expected)


@pytest.mark.parametrize("head", ["pairs", "concatenate"])
def test_tiles_meet_only_after_the_trunk(head):
    table = ks.datasets.jigsaw_permutations(6, 2)
    trunk = keras.Sequential([keras.layers.Conv2D(3, 3), keras.layers.BatchNormalization()])
    layer, tiles = ks.layers.CFN(trunk, table, head=head), normal(2, 4, 5, 5, 1)
    orders = np.array([table[[1, 4, 2]], table[[5, 3, 1]]])
    together = to_numpy(layer(tiles, orders))
    for image, puzzle in np.ndindex(2, 3):
        assert_close(layer(tiles[None, image, orders[image, puzzle]])[0], together[image, puzzle])

    others = np.concatenate([tiles[:, :1], normal(2, 3, 5, 5, 1, seed=1)], axis=1)
    before, after = (to_numpy(layer.describe(keras.ops.array(x))) for x in (tiles, others))
    assert_close(after[:, 0], before[:, 0], 1e-6)
    assert not np.allclose(after[:, 1], before[:, 1], atol=1e-2)


@pytest.mark.parametrize("table", [[[0, 1], [0, 1]], [[0, 1], [1, 1]], [0, 1], [[0, 1]]])
def test_a_bad_table_is_refused(table):
    with pytest.raises(ValueError, match="`permutations`"):
        ks.layers.CFN(keras.layers.Identity(), table)


@default_backend_only
def test_the_papers_network():
    model = ks.models.jigsaw_pretrainer(design="paper")
    assert model.count_params() == pytest.approx(27.4e6, rel=0.005)
    assert model.predict(noise(1, 225), verbose=0).shape == (1, 1000)


@pytest.mark.parametrize(
    "option", [{"gap": 4}, {"grey_share": 0.5}, {"channel_shift": 2}, {"zoom": 0.5}, {"flip": True}]
)
def test_each_cure_draws_anew_in_training_only(option):
    images, still, model = noise(16), small(**STILL), small(**{**STILL, **option})
    assert_close(still.tiles(images), to_numpy(still.tiles(images, training=False)), 1e-3)
    assert not np.allclose(*to_numpy([model.tiles(images), model.tiles(images)]), atol=1)
    assert np.array_equal(*to_numpy([model.tiles(images, training=False) for _ in range(2)]))


def test_what_the_cures_do():
    y, x = np.mgrid[:12, :12]
    cells = np.broadcast_to((12 * y + x + 2.0)[..., None], (16, 9, 12, 12, 3)).astype("float32")

    def tiles(cells, **cures):
        return to_numpy(small(cut=False, **{**NO_CURES, "gap": 4, **cures}).tiles(cells))

    moved = tiles(cells)
    assert_close(moved - moved[:, :, :1, :1], cells[:, :, :8, :8] - 2, 1e-3)
    assert set(moved[:, :, 0, 0].round().ravel()) == set(cells[0, 0, :5, :5].ravel())
    middle = tiles(cells, channel_shift=1)[:, :, 4, 4].round().astype(int) - 2
    assert np.ptp(middle // 12, axis=-1).max() == np.ptp(middle % 12, axis=-1).max() == 2
    red = cells * 0 + np.float32([200, 0, 0])
    assert set(tiles(red, grey_share=0.5)[..., 1].round().ravel()) == {0, 60}
    normalised = tiles(cells * np.arange(1, 10)[:, None, None, None] / 6 + 30, normalize=True)
    assert np.ptp(normalised.mean((2, 3, 4))) < 1e-2
    assert np.ptp(normalised[:, 4:].std((2, 3, 4))) < 4
    assert_close(tiles(cells * 0 + 77, normalize=True), np.full((16, 9, 8, 8, 3), 128), 1e-3)


def test_fit_learns_and_label_k_is_permutation_k(tmp_path):
    table = ks.datasets.jigsaw_permutations(40)[::-2]
    model, images = small(**STILL, width=4, permutations=table), slopes(64)
    model.compile_default(1e-2)
    history = model.fit(images, epochs=20, batch_size=16, verbose=0).history
    assert history["accuracy"][-1] > 0.95
    first, again = (model.evaluate(images[:16], batch_size=16, verbose=0) for _ in range(2))
    assert first == again

    puzzles = np.array([*map(ks.datasets.shuffle_cells, images, table)])
    assert model.predict(puzzles, verbose=0).argmax(-1).tolist() == [*range(20)]
    assert np.array_equal(model.reassemble(puzzles), images[:20])

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_close(loaded(puzzles), model.predict(puzzles, verbose=0))
    assert np.array_equal(loaded.permutations, table)


def test_the_table_is_stored_with_the_weights(tmp_path, monkeypatch):
    model = small()
    ks.zoo.save(model, tmp_path)
    other = ks.datasets.jigsaw_permutations(40)[20:]
    monkeypatch.setattr(ks.models.jigsaw.pretrainer, "jigsaw_permutations", lambda *_: other)
    assert np.array_equal(small().permutations, other)
    assert np.array_equal(ks.zoo.load(tmp_path).permutations, model.permutations)


def test_mistakes_are_named_before_any_training():
    image = keras.Input((None, None, 3))
    pooled = keras.Model(image, keras.layers.GlobalAveragePooling2D()(image))
    for backbone in (
        pooled,
        "resnet50",
        keras.Sequential([keras.Input((64, 64, 3)), keras.layers.ReLU()]),
    ):
        with pytest.raises(ValueError, match="`backbone` must be"):
            small(backbone=backbone)
    model = small(grid=2, permutations=None)
    assert len(model.permutations) == 24
    for call in (model.fit, model.predict, model.tiles):
        with pytest.raises(ValueError, match=r"image\[None\]"):
            call(noise(1)[0])


def test_every_step_has_new_puzzles():
    model = small()
    model.compile(keras.optimizers.SGD(0.0))
    losses = model.fit(noise(4), epochs=3, shuffle=False, verbose=0).history["loss"]
    assert len({round(loss, 5) for loss in losses}) == 3


@default_backend_only
def test_puzzles_that_are_already_cut_and_shuffled():
    model = small(**STILL, cut=False, shuffle=False, grid=2, permutations=4, width=4)
    labels = np.arange(32) % 4
    cells = (60 * model.permutations[labels] + 20)[..., None, None, None] + normal(32, 4, 8, 8, 3)
    model.compile_default(1e-2)
    assert model.fit(cells, labels, epochs=30, verbose=0).history["accuracy"][-1] == 1
    with pytest.raises(ValueError, match="needs each input's permutation"):
        model.evaluate(cells, verbose=0)


def test_a_classifier_starts_from_the_backbone_and_freezes_it_in_part():
    model = small()
    randomise(model)
    before = [weight.copy() for weight in model.backbone.get_weights()]
    classifier = model.classifier(["a", "b"], freeze_through="stage3")
    assert_close(classifier.backbone(noise(1, 50)), to_numpy(model.backbone(noise(1, 50))))
    classifier.fit(noise(4, 20), np.arange(4) % 2, verbose=0)
    for weight, old in zip(classifier.backbone.weights, before, strict=True):
        is_frozen = any(f"stage{stage}" in weight.path for stage in (1, 2, 3))
        assert np.array_equal(weight.numpy(), old) == is_frozen, weight.path
    assert all(map(np.array_equal, model.backbone.get_weights(), before))
    assert all(layer.trainable for layer in model.backbone.layers)
    with pytest.raises(ValueError, match="stage5"):
        model.classifier(num_classes=2, freeze_through="stage9")


@default_backend_only
def test_a_backbone_of_ones_own_is_trained_saved_and_handed_on(tmp_path):
    image = keras.Input((None, None, 3))
    scaled = keras.layers.Rescaling(1 / 255)(image)
    backbone = keras.Model(image, keras.layers.Conv2D(4, 3, 2, name="conv")(scaled))
    before = backbone.get_weights()[0].copy()
    model = small(backbone=backbone)
    model.fit(noise(4), verbose=0)
    assert model.backbone is backbone
    assert not np.array_equal(backbone.get_weights()[0], before)
    ks.zoo.save(model, tmp_path)
    classifier = ks.zoo.load(tmp_path).classifier(num_classes=3, freeze_through="conv")
    assert np.array_equal(classifier.backbone.get_weights()[0], backbone.get_weights()[0])


@default_backend_only
@pytest.mark.slow
def test_the_shipped_backbone_serves_a_classifier_and_a_detector_that_export(tmp_path):
    model = ks.zoo.load("jigsaw_imagenette")
    detector = ks.models.faster_rcnn(num_classes=2, backbone=model.backbone, max_detections=5)
    assert detector.backbone is model.backbone
    classifier = model.classifier(num_classes=3, freeze_through="stage4")
    for index, made in enumerate([classifier, detector]):
        assert ks.export.to_onnx(made, tmp_path / f"{index}.onnx").stat().st_size > 2e6


@default_backend_only
def test_the_shipped_features_find_like_photos(tmp_path):
    data = ks.datasets.read_images(unpacked("imagenette_sample", tmp_path), 128)
    precision = {}
    for pretrained in (True, False):
        backbone = ks.zoo.load("jigsaw_imagenette", pretrained).backbone
        found = ks.models.nearest_neighbours(ks.models.embed(backbone, data.images), 4)
        precision[pretrained] = ks.models.retrieval_precision(found, data.classes)
    assert precision[True] > precision[False] + 0.05
    assert len(ks.plots.neighbours(data.images, found, [0, 9], data.classes).axes) == 10


def test_neighbours_and_their_precision():
    features = np.array([[5, 0], [0, 5], [4, 2.5], [1, 4], [6, 0]])
    found = ks.models.nearest_neighbours(features, 1)
    assert found.ravel().tolist() == [4, 3, 4, 1, 0]
    assert ks.models.retrieval_precision(found, [0, 1, 1, 1, 0]) == 0.8


def test_top_patches_lie_on_what_excites_the_channel():
    images = np.zeros((3, 16, 24, 3), "uint8")
    images[0, 4:6, 18:20, 0], images[2, 10:12, 2:4, 0], images[1, :2, :2, 2] = 100, 200, 50
    image = keras.Input((None, None, 3))
    backbone = keras.Model(image, keras.layers.MaxPooling2D(2)(image))
    patches = ks.models.top_patches(backbone, images, [0, 2], count=2, size=4)
    assert patches[0, :, 1:3, 1:3, 0].mean((1, 2)).tolist() == [200, 100]
    assert patches[1, 0, 0, 0].tolist() == [0, 0, 50]
    assert len(ks.plots.patches(patches, ["red", "blue"]).axes) == 2


@default_backend_only
def test_the_shell_pretrains_on_a_folder_as_people_keep_it(shell, tmp_path):
    folder = tmp_path / "photos"
    (folder / ".thumbnails").mkdir(parents=True)
    pictures = [Image.fromarray(x) for x in noise(6, 48)]
    pictures[0].convert("CMYK").save(folder / "a.b.JPG")
    pictures[1].convert("L").save(folder / "grey.JPEG")
    pictures[2].convert("P").save(folder / "palette.png")
    pictures[3].convert("RGBA").save(folder / "alpha.png")
    Image.fromarray(np.full((48, 48), 30_000, "uint16")).save(folder / "deep.png")
    for junk in (".DS_Store", "._a.jpg", ".thumbnails/b.jpg"):
        (folder / junk).write_bytes(b"junk")
    shell("train", "jigsaw_imagenette", "--data", folder, "--steps", 2, "--out", "run")
    record = ks.zoo.info(tmp_path / "run")
    assert "ImageNet" in record.data.terms
    assert (tmp_path / "run" / "puzzles.png").exists()
    assert len(shell("predict", "run", folder).splitlines()) == 5

    (folder / "broken.jpg").write_bytes(b"junk")
    assert "broken.jpg" in shell("train", "jigsaw_imagenette", "--data", folder, fails=True)
