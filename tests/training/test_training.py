import csv

import keras
import numpy as np
import pytest
from helpers import assert_close, default_backend_only, run_python

import keras_spatial as ks
from keras_spatial.training import loop

NAME = "rn_sortofclevr"


class Interrupt(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch

    def on_test_begin(self, logs=None):
        if self.epoch == 2:  # its steps are done, and its checkpoint is not
            raise KeyboardInterrupt


@pytest.mark.slow
def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_STEPS", 3)
    ks.train(NAME, out=tmp_path / "whole", steps=12)
    with pytest.raises(KeyboardInterrupt):
        ks.train(NAME, out=tmp_path / "broken", steps=12, callbacks=[Interrupt()])
    with pytest.raises(ValueError, match="other settings"):
        ks.train(NAME, out=tmp_path / "broken", steps=12, seed=1)
    epochs = []
    spy = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: epochs.append(epoch))
    ks.train(NAME, out=tmp_path / "broken", steps=12, callbacks=[spy])

    assert epochs == [2, 3]
    whole, broken = (ks.zoo.load(tmp_path / name).get_weights() for name in ("whole", "broken"))
    for one, other in zip(whole, broken, strict=True):
        assert_close(one, other, 1e-4)
    with (tmp_path / "broken" / "history.csv").open() as file:
        assert [row["step"] for row in csv.DictReader(file)] == ["3", "6", "9", "12"]
    with pytest.raises(FileExistsError, match="already in use"):
        ks.train(NAME, out=tmp_path / "broken", steps=12)


@default_backend_only
@pytest.mark.slow
def test_the_recipe_beats_chance_from_scratch(tmp_path, monkeypatch):
    monkeypatch.delenv("XLA_FLAGS")  # this many steps repay optimising, which takes a new process
    code = f"import keras_spatial as ks; ks.train('{NAME}', out='run', steps=800)"
    run_python(code, cwd=tmp_path)
    metrics = ks.zoo.info(tmp_path / "run").metrics
    # Always giving the commonest answer scores 0.50 and 0.44.
    assert metrics["non_relational_accuracy"] > 0.7
    assert metrics["relational_accuracy"] > 0.55


def test_own_data_in_the_models_own_answers_keeps_the_head(tmp_path):
    inputs, answers = ks.datasets.sort_of_clevr(200, seed=50)
    labels = ks.zoo.info(NAME).labels
    np.savez(tmp_path / "data.npz", **inputs, answer=np.array(labels)[answers])
    ks.train(NAME, tmp_path / "data.npz", tmp_path / "run", steps=1)
    record = ks.zoo.info(tmp_path / "run")
    assert record.labels == labels
    assert record.metrics["val_accuracy"] > 0.8
