"""A recipe of two stages resumes in either."""

from dataclasses import replace

import keras
import numpy as np
import pytest
from helpers import assert_close

import keras_spatial as ks
from keras_spatial.tasks.results import Scores
from keras_spatial.training import loop
from keras_spatial_zoo.rn_sortofclevr_paper import recipe

pytestmark = pytest.mark.slow


class Epochs(keras.callbacks.Callback):
    """Lists each epoch as `(stage, epoch)`, and interrupts the one that is `last`."""

    def __init__(self, last=None):
        super().__init__()
        self.seen, self.last = [], last

    def on_epoch_begin(self, epoch, logs=None):
        self.seen.append((1 if "cells" in self.model.input else 2, epoch))

    def on_train_batch_end(self, batch, logs=None):
        if self.seen[-1] == self.last:
            raise KeyboardInterrupt


def train(out, epochs):
    """Two epochs of two steps in each stage. Scoring the test set would take most of the time."""
    tiny = {"g_units": [4], "f_units": [4], "steps": 4, "batch_size": 2}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_STEPS", 2)
        patch.setattr(recipe, "REHEARSAL", 1)
        patch.setattr(recipe, "RECIPE", replace(recipe.RECIPE, score=lambda *_: Scores({}, 1)))
        model = ks.train("rn_sortofclevr_paper", out=out, callbacks=[epochs], **tiny)
    return np.concatenate(model.get_weights(), axis=None)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    epochs = Epochs()
    weights = train(tmp_path_factory.mktemp("whole"), epochs)
    assert epochs.seen == [(1, 0), (1, 1), (2, 0), (2, 1)]
    return weights, epochs.seen


@pytest.mark.parametrize("last", [(1, 1), (2, 0), (2, 1)], ids=["first", "between", "second"])
def test_it_ends_where_an_unbroken_run_does(unbroken, tmp_path, last):
    weights, every_epoch = unbroken
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, Epochs(last))
    resumed = Epochs()
    assert_close(train(tmp_path, resumed), weights, 1e-5)
    assert resumed.seen == every_epoch[every_epoch.index(last) :]
