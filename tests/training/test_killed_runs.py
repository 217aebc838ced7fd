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
from box_files import picture
from helpers import assert_close, default_backend_only, slow_but

import keras_spatial as ks
from keras_spatial.files import staged_file
from keras_spatial.training import loop

pytestmark = default_backend_only  # test_training resumes on every backend
NAME = "coordconv_regressor"
KILLED_IN_THE_SECOND_CHECKPOINT = f"""
import os, signal, sys, numpy
import keras_spatial as ks

def die_halfway(path, *arrays, save=numpy.savez):
    save(path, *arrays)
    if '"step": 4' in arrays[0]:
        os.truncate(path, path.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)

numpy.savez = die_halfway
ks.training.loop._CHECKPOINT_STEPS = 2
ks.train("{NAME}", "data.npz", "killed", steps=4)
"""


@pytest.fixture(autouse=True)
def short_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loop, "_CHECKPOINT_STEPS", 2)
    np.savez("data.npz", **{key: x[:20] for key, x in ks.datasets.not_so_clevr()[1].items()})


def finish(out):
    """Return the weights at the end, and how many epochs it took to get there."""
    epochs = []
    spy = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: epochs.append(epoch))
    ks.train(NAME, "data.npz", out, steps=4, callbacks=[spy])
    assert not list(Path(out).glob(".*"))
    return np.concatenate([x.ravel() for x in ks.zoo.load(out).get_weights()]), len(epochs)


@pytest.mark.slow
def test_sigkill_while_a_checkpoint_is_half_written():
    process = subprocess.run([sys.executable, "-c", KILLED_IN_THE_SECOND_CHECKPOINT])
    assert process.returncode == -signal.SIGKILL
    assert list(Path("killed").glob(".partial-*/checkpoint.npz"))
    weights, epochs = finish("killed")
    assert epochs == 1
    assert_close(weights, finish("whole")[0], 1e-6)


def test_every_state_that_the_folder_passes_through_can_be_resumed(monkeypatch):
    """Files appear only by renaming, so a copy after each is what a kill then would leave."""
    task, copies = ks.zoo.load(NAME).task, []

    def stage_with_images(model, data, settings, stage=task.stage):  # as a GAN's stage has
        def write(*_):
            with staged_file(settings.out / "samples.png") as staged:
                staged.touch()

        writer = keras.callbacks.LambdaCallback(on_epoch_end=write)
        return replace(stage(model, data, settings), callbacks=[writer])

    def rename_and_copy(path, target, rename=Path.replace):
        rename(path, target)
        if "whole" in target.parts[-2:]:
            copies.append(shutil.copytree("whole", f"copy{len(copies)}"))

    monkeypatch.setattr(task, "stage", stage_with_images)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", rename_and_copy)
        expected, _ = finish("whole")

    weights, epochs = zip(*map(finish, copies), strict=True)
    # The empty checkpoint; an image and a checkpoint, twice; then the five files of the result.
    assert epochs == (2, 2, 1, 1, 0, 0, 0, 0, 0, 0)
    for resumed in weights:
        assert_close(resumed, expected, 1e-6)


def test_a_second_run_in_the_same_folder_is_refused_from_the_start():
    tries = []

    def start_another(logs):
        tries.append(logs)
        with pytest.raises(FileExistsError, match="another run is writing there"):
            ks.train(NAME, "data.npz", "run", steps=2, seed=1)

    intruder = keras.callbacks.LambdaCallback(on_train_begin=start_another)
    ks.train(NAME, "data.npz", "run", steps=2, callbacks=[intruder])
    assert len(tries) == 1


@pytest.mark.parametrize("change", slow_but(["renamed"], ["renamed", "added"]))
def test_a_run_does_not_resume_on_other_classes(change):
    for index, name in enumerate(["ant/0", "ant/1", "cat/0", "cat/1"]):
        picture(Path(f"data/{name}.png"), (0, 0, 30 + 8 * index, 9))
    ks.zoo.save(ks.models.cgc_resnet(labels=["x", "y"], depth=8, width=1, gated=False), "tiny")
    stop = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        ks.train("tiny", "data", "run", steps=4, callbacks=[stop])

    (shutil.move if change == "renamed" else shutil.copytree)("data/ant", "data/bee")

    with pytest.raises(ValueError, match=r"labels was \['ant', 'cat'\], and is .*'bee'"):
        ks.train("tiny", "data", "run", steps=4)
