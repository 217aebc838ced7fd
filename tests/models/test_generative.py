import keras
import numpy as np
import onnxruntime
import pytest
from helpers import another_backend, assert_close, randomise, run_python, slow_but
from PIL import Image

import keras_spatial as ks
from keras_spatial.models import gan as gan_module

SIZE = (18, 21)
IMAGES = np.random.default_rng(0).integers(256, size=(5, *SIZE, 3), dtype="uint8")
SMALL = {"image_size": SIZE, "latent_dim": 6, "width": 4}
KINDS = {
    "gan": (ks.models.coordconv_gan, {}),
    "gan_parts": (ks.models.coordconv_gan, {"parts": 2}),
    "gan_plain": (ks.models.coordconv_gan, {"coordinates": False}),
    "vae": (ks.models.coordconv_vae, {}),
    "vae_plain": (ks.models.coordconv_vae, {"coordinates": False}),
}


def make(kind):
    keras.utils.set_random_seed(0)
    builder, options = KINDS[kind]
    return builder(**SMALL, **options)


def values(model):
    return [weight.numpy().copy() for weight in model.trainable_weights]


@pytest.mark.parametrize("kind", slow_but(["gan", "vae"], KINDS))
def test_plain_fit_trains_both_networks(kind, monkeypatch):
    monkeypatch.setattr(gan_module, "_BITS_DELAY", 0)
    model = make(kind)
    has_coordinates = any(isinstance(x, ks.layers.CoordConv) for x in model._flatten_layers())
    assert has_coordinates == ("plain" not in kind)
    before = values(model)
    for batch_size in (3, 32):  # a short last batch, and fewer images than one batch
        history = model.fit(IMAGES, batch_size=batch_size, epochs=2, verbose=0).history
        assert np.isfinite(list(history.values())).all()
    # The GAN's loss sees only differences of scores, and the VAE uses only its objects' places.
    idle = ("judge_score/bias", "objects/tags", "objects/norm")
    for weight, old in zip(model.trainable_weights, before, strict=True):
        assert weight.path.startswith(idle) or (weight.numpy() != old).any(), weight.path

    randomise(model.generator, 0.5)  # a few steps leave all samples alike
    samples = model.sample(3, seed=1)
    assert (samples.shape, samples.dtype) == ((3, *SIZE, 3), "uint8")
    assert (samples == model.sample(3, seed=1)).all()
    assert (samples != model.sample(3, seed=2)).any()
    walk = model.interpolate(*model.latents(3, seed=1)[:2], steps=5)
    np.testing.assert_allclose(walk[[0, -1]].astype(int), samples[:2], atol=1)


@pytest.mark.parametrize("kind", ["gan", "vae"])
@pytest.mark.slow
def test_every_step_draws_new_noise(kind):
    model = make(kind)
    model.compile_default(0.0)
    history = model.fit(IMAGES, epochs=3, shuffle=False, verbose=0).history
    assert len(set(history["g_loss" if kind == "gan" else "reconstruction_loss"])) == 3


@pytest.mark.slow
def test_each_network_descends_its_own_loss():
    def after_training(rates):
        model = make("gan")
        model.compile_default(*rates)
        other = model.discriminator if rates[0] == 0 else model.generator
        before = values(other)
        history = model.fit(IMAGES, epochs=150, verbose=0).history
        assert all(map(np.array_equal, before, values(other)))
        return history

    d_loss = after_training((5e-3, 0.0))["d_loss"]
    assert np.mean(d_loss[-10:]) < 0.62  # chance is 0.69, and the penalty holds it near 0.6
    g_loss = after_training((0.0, 5e-3))["g_loss"]
    assert np.mean(g_loss[-10:]) < np.mean(g_loss[:3]) - 0.01


@pytest.mark.slow
def test_the_vae_learns_to_reconstruct():
    images = np.ones((2, *SIZE, 3)) * np.array([[200, 0, 50], [0, 120, 255]])[:, None, None]
    model = make("vae")
    model.compile_default(1e-2)
    model.fit(np.tile(images, (200, 1, 1, 1)), batch_size=2, verbose=0)
    assert np.abs(model.predict(images, verbose=0) - images).mean() < 30
    assert_close(model.decode(model.encode(images)), model.predict(images, verbose=0), 0.51)


@pytest.mark.parametrize("kind", ["gan_parts", "vae"])
@pytest.mark.slow
def test_images_in_0_1_train_as_those_in_0_255(kind):
    logs = [make(kind).fit(x, shuffle=False, verbose=0).history for x in (IMAGES, IMAGES / 255)]
    assert_close(np.array([*logs[0].values()]), [*logs[1].values()], 1e-3)


@pytest.mark.parametrize("kind", ["gan_parts", "vae"])
def test_a_zoo_folder_keeps_both_networks(kind, tmp_path):
    model = make(kind)
    for weight in model.weights:
        weight.assign(weight.numpy() + 1)
    ks.zoo.save(model, tmp_path)
    assert all(map(np.array_equal, ks.zoo.load(tmp_path).get_weights(), model.get_weights()))


@pytest.mark.parametrize("kind", ["gan_parts", "vae"])
@pytest.mark.slow
def test_saving_keeps_both_networks_the_optimizer_and_the_noise(kind, tmp_path):
    model = make(kind)
    model.fit(IMAGES, epochs=2, verbose=0)
    model.save(tmp_path / "model.keras")
    samples = model.sample(2, seed=0)
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    for each in (model, loaded):
        each.fit(IMAGES, epochs=2, shuffle=False, verbose=0)
    for ours, theirs in zip(loaded.get_weights(), model.get_weights(), strict=True):
        assert_close(ours, theirs, 1e-5)

    code = """
        import keras, numpy as np, keras_spatial
        model = keras.saving.load_model("model.keras")
        np.save("samples.npy", model.sample(2, seed=0))
        model.fit(np.zeros((2, *model.image_size, 3)), verbose=0)
        assert model.optimizer.iterations.numpy() == 3
    """
    run_python(code, backend=another_backend(), cwd=tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "samples.npy").astype(int), samples, atol=1)


@pytest.mark.slow
def test_a_generator_of_transposed_convolutions_exports(tmp_path):
    model = make("gan")
    session = onnxruntime.InferenceSession(ks.export.to_onnx(model.generator, tmp_path / "g.onnx"))
    images = session.run(["image"], {"latent": model.latents(2, seed=0)})[0]
    np.testing.assert_allclose(images, model.sample(2, seed=0), atol=0.51)


def test_a_folder_of_photos_with_sample_grids(tmp_path):
    for index, image in enumerate(IMAGES):
        (tmp_path / f"photos/{index % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / f"photos/{index % 2}/{index}.jpg")
    grids = ks.callbacks.SampleGrid(tmp_path / "grids", count=4)
    photos = ks.datasets.read_images(tmp_path / "photos", SIZE, batch_size=2)
    make("gan").fit(photos, epochs=2, callbacks=[grids], verbose=0)
    first, second = (ks.datasets.read_image(tmp_path / f"grids/epoch_000{n}.png") for n in (1, 2))
    assert (first != second).any()


def test_refuses_parts_that_do_not_fit():
    for options in ({"parts": 4}, {"parts": 3}, {"parts": 2, "coordinates": False}):
        with pytest.raises(ValueError, match="`parts` needs"):
            ks.models.coordconv_gan(**SMALL, **options)
