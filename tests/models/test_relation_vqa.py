import keras
import numpy as np
import pytest
from helpers import another_backend, assert_close, normal, run_python

import keras_spatial as ks

SIZE = (21, 30)


def small(**options):
    return ks.models.relation_vqa(
        **{"image_size": SIZE, "question_length": 5, "labels": ["a", "b", "ç"], **options}
    )


def examples(*questions):
    images = np.random.default_rng(0).integers(256, size=(6, *SIZE, 3), dtype="uint8")
    answers = np.random.default_rng(0).integers(3, size=(6, *questions))
    return {"image": images, "question": normal(6, *questions, 5)}, answers


def test_one_question_or_several_in_any_order_of_calls():
    model = small()
    inputs, _ = examples(4)
    together = model.predict(inputs, verbose=0)
    assert_close(together.sum(-1), np.ones((6, 4)))
    alone = model.predict({**inputs, "question": inputs["question"][:, 2]}, verbose=0)
    assert_close(alone, together[:, 2])
    for data in (examples(), examples(4)):
        assert np.isfinite(model.fit(*data, validation_data=data, verbose=0).history["val_loss"])
        assert np.isfinite(model.train_on_batch(*data)).all()


@pytest.mark.parametrize("kind", ["tf.data", "PyDataset", "DataLoader"])
def test_fit_takes_what_keras_takes(kind):
    inputs, answers = examples()
    if kind == "tf.data":
        import tensorflow as tf

        data = tf.data.Dataset.from_tensor_slices((inputs, answers)).batch(4)
    elif kind == "DataLoader":
        from torch.utils.data import DataLoader

        rows = [({key: x[i] for key, x in inputs.items()}, answers[i]) for i in range(6)]
        data = DataLoader(rows, batch_size=4)
    else:

        class Batches(keras.utils.PyDataset):
            num_batches = 2

            def __getitem__(self, index):
                return inputs, answers

        data = Batches()
    losses = small().fit(data, epochs=5, shuffle=False, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_a_users_backbone_is_used_and_survives_saving(tmp_path):
    backbone = keras.Sequential(
        [keras.Input((None, None, 3)), keras.layers.Rescaling(0.01), keras.layers.Conv2D(4, 3, 3)]
    )
    model = small(backbone=backbone)
    assert model.backbone is backbone
    ks.zoo.save(model, tmp_path)
    inputs, _ = examples()
    expected = model.predict(inputs, verbose=0)
    assert_close(ks.zoo.load(tmp_path).predict(inputs, verbose=0), expected)
    assert_close(model.predict({**inputs, "image": inputs["image"] / 255}, verbose=0), expected)


def test_the_backbone_takes_whole_images_of_any_size():
    assert tuple(small().backbone(np.zeros((1, 40, 97, 3))).shape) == (1, 10, 25, 32)


def test_mixed_precision_trains_and_gives_float32_probabilities():
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        model = small()
    finally:
        keras.config.set_dtype_policy("float32")
    assert np.isfinite(model.fit(*examples(), verbose=0).history["loss"])
    assert model.predict(examples()[0], verbose=0).dtype == "float32"


def test_a_trained_model_resumes_in_a_fresh_process_on_another_backend(tmp_path):
    model = small(heads=2, num_objects=3)
    model.backbone.get_layer("conv0").trainable = False
    model.compile_default()
    inputs, answers = examples()
    model.fit(inputs, answers, epochs=3, verbose=0)
    model.save(tmp_path / "model.keras")
    np.savez(tmp_path / "data.npz", **inputs, answer=answers)
    code = """
        import keras, numpy as np, keras_spatial as ks
        model, data = keras.saving.load_model("model.keras"), dict(np.load("data.npz"))
        assert model.labels == ["a", "b", "\\xe7"] and int(model.optimizer.iterations.numpy()) == 3
        answers = data.pop("answer")
        before = model.predict(data, verbose=0)
        model.fit(data, answers, verbose=0)
        np.save("outputs.npy", [before, model.predict(data, verbose=0)])
        ks.zoo.save(model, "folder")
    """
    run_python(code, backend=another_backend(), cwd=tmp_path)
    before, after = np.load(tmp_path / "outputs.npy")
    assert_close(before, model.predict(inputs, verbose=0))
    model.fit(inputs, answers, verbose=0)
    assert_close(after, model.predict(inputs, verbose=0), 2e-3)
    assert_close(ks.zoo.load(tmp_path / "folder").predict(inputs, verbose=0), after)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": None}, "needs `labels` or `num_classes`"),
        ({"labels": "yes no"}, "list of names"),
        ({"labels": ["a", "b", "a"]}, "must all differ"),
        ({"num_classes": 4}, "Expected 4 labels"),
        ({"labels": None, "num_classes": 1}, "num_classes=1"),
        ({"image_size": (75, 75, 3)}, "image_size"),
    ],
)
def test_refuses_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        small(**options)


def test_refuses_inputs_of_the_wrong_shape():
    inputs, _ = examples()
    with pytest.raises(ValueError, match="question"):
        small()({**inputs, "question": normal(6, 4)})
    with pytest.raises(ValueError, match="image"):
        small()({**inputs, "image": inputs["image"][:, 1:]})


def test_a_wrong_size_is_refused_after_a_right_one_too():
    model, (inputs, _) = small(), examples()
    model.predict(inputs, verbose=0)
    with pytest.raises(ValueError, match="image"):
        model.predict_on_batch({**inputs, "image": inputs["image"][:, 1:]})


@pytest.mark.parametrize("words", [{}, {"vocabulary": ["a"], "question_length": 11}])
def test_a_model_can_be_saved_after_it_is_explained(words, tmp_path):
    model = ks.models.relation_vqa(num_classes=2, image_size=8, num_objects=2, **words)
    inputs = {"image": np.zeros((1, 8, 8, 3), "uint8"), "question": np.ones((1, 11), "int32")}
    assert ks.models.explain_relations(model, inputs).influence.shape == (1, 2)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_close(loaded(inputs), model.predict(inputs, verbose=0))


def test_common_mistakes_are_explained():
    model, (inputs, answers) = small(), examples()
    with pytest.raises(ValueError, match=r"array\[None\]"):
        model.predict({"image": inputs["image"][:1], "question": inputs["question"][0]})
    with pytest.raises(ValueError, match="encode_question"):
        model.predict({**inputs, "question": ["Why?"] * 6})
    for wrong in (answers + 1, answers - 1, ["a"] * 6):
        with pytest.raises(ValueError, match="from 0 to 2"):
            model.fit(inputs, wrong)


def test_predict_on_arrays_keeps_keras_arguments(capsys):
    model = ks.zoo.load("rn_sortofclevr")
    inputs, _ = ks.datasets.sort_of_clevr(7, seed=5)
    expected, seen = model.predict_on_batch(inputs), []
    note = keras.callbacks.LambdaCallback(
        on_predict_batch_end=lambda step, logs: seen.append((step, len(logs["outputs"])))
    )
    assert_close(model.predict(inputs, 3, callbacks=[note]), expected)
    assert seen == [(0, 3), (1, 3), (2, 1)]
    assert "3/3" in capsys.readouterr().out
    assert_close(model.predict(inputs, batch_size=3, verbose=0, steps=2), expected[:6])
    assert not capsys.readouterr().out
