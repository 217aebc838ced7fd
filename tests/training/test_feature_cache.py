import os
import shutil
from types import SimpleNamespace

import keras
import numpy as np
import pytest
from helpers import assert_close
from PIL import Image

import keras_spatial as ks


def paint(file, shade, side=16):
    file.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(shade).integers(20, size=(side, side, 3))
    Image.fromarray((noise + np.array([shade, 0, 200 - shade])).astype("uint8")).save(file)


@pytest.fixture
def folder(tmp_path):
    for shade in (0, 20, 40, 160, 180, 200):
        paint(tmp_path / "data" / ("red" if shade > 100 else "blue") / f"{shade}.png", shade)
    return tmp_path / "data"


def probe(seed=0, scale=1 / 255, **classes):
    keras.utils.set_random_seed(seed)
    image = keras.Input((None, None, 3))
    backbone = keras.Model(
        image, keras.layers.Conv2D(8, 4, 4)(keras.layers.Rescaling(scale)(image))
    )
    backbone.trainable = False
    return ks.models.classifier(backbone=backbone, **classes or {"labels": ["red", "blue"]})


def entries(data):
    return {file for file in data.cache.folder.parent.rglob("*") if file.is_file()}


def test_fit_gives_the_same_model_with_and_without_the_cache(folder):
    plain, fast = probe(), probe()
    data = ks.datasets.read_images(folder, 16, batch_size=6)
    cached = fast.cached(data)
    plain.fit(data, epochs=60, verbose=0)
    history = fast.fit(cached, epochs=60, validation_data=cached, verbose=0).history
    assert history["val_accuracy"][-1] == 1 and history["loss"][-1] < history["loss"][0]
    expected = plain.predict(data, verbose=0)
    assert_close(fast.predict(data, verbose=0), expected, 0.01)
    assert_close(fast.predict(cached, verbose=0), expected, 0.01)
    assert fast.image_size == plain.image_size == (16, 16)


def test_unnamed_classes_take_the_readers_names(folder):
    model = probe(num_classes=2)
    model.fit(model.cached(ks.datasets.read_images(folder, 16)), verbose=0)
    assert model.labels == ["blue", "red"]


def test_entries_are_reused_and_never_stale(folder):
    def cache(model, size=16):
        data = ks.datasets.read_images(folder, size)
        cached = model.cached(data)
        expected = model.backbone.predict_on_batch(data.images.astype("float32"))
        error = np.abs(cached.inputs_of(data.rows)["features0"] - expected).max()
        assert error < np.abs(expected).max() / 200
        return cached

    first = cache(probe())
    assert first.nbytes == sum(file.stat().st_size for file in entries(first))
    stored = {file.stat().st_ino for file in entries(first)}
    assert {file.stat().st_ino for file in entries(cache(probe()))} == stored and len(stored) == 6

    file = folder / "red" / "160.png"
    before = file.stat()
    paint(file, 90)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert len(entries(cache(probe()))) == 7
    assert len(entries(cache(probe(), size=8))) == 13
    assert len(entries(cache(probe(seed=1)))) == 19
    assert len(entries(cache(probe(scale=1 / 100)))) == 25


def test_only_later_views_are_augmented(folder):
    data = ks.datasets.read_images(folder, 16, scale=(0.5, 2))
    assert_close(data.view(2, 0)[0], data.images[2:3])
    assert len(entries(probe().cached(data, views=3))) == 18
    assert len(entries(probe().cached(data, views=3))) == 18


def test_unused_entries_go_after_a_week(folder):
    old = entries(probe().cached(ks.datasets.read_images(folder, 16)))
    (own := min(old).with_name("model.safetensors")).touch()
    for file in (*old, own):
        os.utime(file, (0, 0))
    new = entries(probe().cached(ks.datasets.read_images(folder, 8)))
    assert own in new and len(new) == 7 and not old & new


def test_only_its_owner_can_read_the_cache(folder):
    assert (
        probe().cached(ks.datasets.read_images(folder, 8)).cache.folder.stat().st_mode & 0o77 == 0
    )


def test_what_would_go_wrong_is_refused(folder, monkeypatch):
    data, model = ks.datasets.read_images(folder, 16), probe()
    cached = model.cached(data)
    for use in (probe(seed=1).fit, probe(seed=1).predict):
        with pytest.raises(ValueError, match="another backbone"):
            use(cached)
    with pytest.raises(TypeError, match="read_images"):
        model.cached(data.images)

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=500))
    model.cached(data)  # which needs no more room
    with pytest.raises(OSError, match=r"need 960 more bytes.*KERAS_SPATIAL_CACHE"):
        probe(seed=1).cached(data)

    model.backbone.trainable = True
    for use in (lambda: model.cached(data), lambda: model.fit(cached)):
        with pytest.raises(ValueError, match="trains cannot be cached"):
            use()
