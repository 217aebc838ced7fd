"""Killing a run at any moment loses at most the steps since its last checkpoint."""

import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import assert_close, default_backend_only

import keras_spatial as ks
from keras_spatial.files import staged_file
from keras_spatial.recipes import Run, find_recipe, train, training

pytestmark = default_backend_only  # test_training resumes on every backend
NAME = "coordconv_regressor"
KILLED_IN_THE_SECOND_CHECKPOINT = f"""
import os, signal, sys, keras
from pathlib import Path
from keras_spatial.recipes import Run, train, training

def die_halfway(model, path, save=keras.Model.save_weights):
    save(model, path)
    if int(model.optimizer.iterations) == 4:
        os.truncate(path, path.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)

keras.Model.save_weights = die_halfway
training._CHECKPOINT_STEPS = 2
train(Run("{NAME}", Path("killed"), Path("data.npz"), steps=4))
"""


@pytest.fixture(autouse=True)
def short_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "_CHECKPOINT_STEPS", 2)
    np.savez("data.npz", **{key: x[:20] for key, x in ks.datasets.not_so_clevr()[1].items()})


def finish(out):
    """Return the weights at the end, and how many epochs it took to get there."""
    epochs = []
    spy = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: epochs.append(epoch))
    train(Run(NAME, Path(out), Path("data.npz"), steps=4), [spy])
    assert not list(Path(out).glob(".*"))
    return np.concatenate([x.ravel() for x in ks.zoo.load(out).get_weights()]), len(epochs)


def test_sigkill_while_a_checkpoint_is_half_written():
    process = subprocess.run([sys.executable, "-c", KILLED_IN_THE_SECOND_CHECKPOINT])
    assert process.returncode == -signal.SIGKILL
    assert list(Path("killed").glob(".partial-*/checkpoint.weights.h5"))
    weights, epochs = finish("killed")
    assert epochs == 1
    assert_close(weights, finish("whole")[0], 1e-6)


def test_every_state_that_the_folder_passes_through_can_be_resumed(monkeypatch):
    """Files appear only by renaming, so a copy after each is what a kill then would leave."""
    recipe, copies = find_recipe(ks.zoo.info(NAME)), []

    def plan_with_pictures(run, plan=recipe.plan):  # as the generative models' callbacks write
        def write(*_):
            with staged_file(run.out / "samples.png") as staged:
                staged.touch()

        return replace(plan(run), callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=write)])

    def rename_and_copy(path, target, rename=Path.replace):
        rename(path, target)
        if "whole" in target.parts[-2:]:
            copies.append(shutil.copytree("whole", f"copy{len(copies)}"))

    monkeypatch.setattr(recipe, "plan", plan_with_pictures)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", rename_and_copy)
        expected, _ = finish("whole")

    weights, epochs = zip(*map(finish, copies), strict=True)
    # The empty checkpoint; a picture and a checkpoint, twice; then the five files of the result.
    assert epochs == (2, 2, 1, 1, 0, 0, 0, 0, 0, 0)
    for resumed in weights:
        assert_close(resumed, expected, 1e-6)
