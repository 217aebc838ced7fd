"""A program: takes one step of every model on one device and on two, and prints the differences.

The number of devices is fixed when a process starts, so this cannot run within pytest's.
"""

import json
import os
import sys

import keras
import numpy as np

import keras_spatial as ks
from keras_spatial.datasets.array_batches import ArrayBatches
from keras_spatial.training import devices

RNG = np.random.default_rng(0)
IMAGES = RNG.integers(256, size=(4, 16, 16, 3), dtype="uint8")
CLASSES = np.array([0, 1, 2, 1])
POSITIONS = RNG.uniform(0, 7, (4, 2)).astype("float32")
MASKS = (RNG.random((4, 8, 8, 1)) < 0.1).astype("float32")
# The halves of the batch have unlike boxes, so that anchors that saw only one would show.
BOXES = {
    "boxes": np.array([[[1, 1, 5, 6]], [[-1] * 4], [[2, 0, 16, 9]], [[0, 3, 12, 15]]], "float32"),
    "labels": np.array([[0], [-1], [1], [1]]),
}
MAPS = {"image_size": 8, "width": 4}
GENERATIVE = {"image_size": 16, "width": 4, "latent_dim": 3}
RELATIONS = {"num_classes": 3, "g_units": [8], "f_units": [8]}
WORDS = {"vocabulary": ["a", "b", "c"], "question_length": 3}
TOKENS = RNG.integers(2, 5, (4, 2, 3), dtype="int32")
QUESTION_WEIGHTS = np.array([[1, 0], [1, 0], [1, 1], [1, 1]], "float32")
PUZZLES = {"width": 1, "grid": 2, "permutations": 4, "puzzles_per_image": 2, "tile_size": 8}

CASES = {
    "coordconv_classifier": (MAPS, (POSITIONS, CLASSES)),
    "coordconv_regressor": (MAPS, (MASKS, POSITIONS)),
    "coordconv_renderer": (MAPS, (POSITIONS, MASKS)),
    "coordconv_gan": (GENERATIVE, (IMAGES,)),
    "coordconv_vae": (GENERATIVE, (IMAGES,)),
    "cgc_resnet": ({"num_classes": 3, "depth": 8, "width": 2}, (IMAGES, CLASSES)),
    "classifier": ({"num_classes": 3, "backbone": "resnet18"}, (IMAGES, CLASSES)),
    "faster_rcnn": (
        {"num_classes": 2, "width": 3, "head_units": [8], "num_proposals": 8},
        (IMAGES, BOXES),
    ),
    "relation_vqa": (
        {**RELATIONS, "image_size": 16, "question_length": 2},
        ({"image": IMAGES, "question": POSITIONS}, CLASSES),
    ),
    "relation_vqa/words": (
        {**RELATIONS, **WORDS, "image_size": 16, "design": "paper", "lstm_units": 4},
        ({"image": IMAGES, "question": TOKENS}, TOKENS[..., 0] - 2, QUESTION_WEIGHTS),
    ),
    "relation_text_qa": (
        {**WORDS, "num_classes": 3, "units": 4, "hops": 1, "g_units": [4]},
        ({"story": TOKENS, "question": TOKENS[:, 0]}, CLASSES),
    ),
    "jigsaw_pretrainer": (PUZZLES, (IMAGES,)),
    "jigsaw_pretrainer/penalty": (PUZZLES, (IMAGES,)),
}


def step(name, spread):
    """Return the loss, the weights and the optimizer's variables after one step."""
    (arguments, batch), is_jax = CASES[name], keras.backend.backend() == "jax"
    keras.backend.clear_session(free_memory=False)  # torch matches weights by their numbered names
    keras.utils.set_random_seed(0)
    with spread.building():
        if name.endswith("/penalty"):  # which must count once, not once for each device
            convolution = keras.layers.Conv2D(2, 3, kernel_regularizer="l2")
            trunk = keras.Sequential(
                [keras.Input((None, None, 3)), keras.layers.Rescaling(0.01), convolution]
            )
            arguments = {**arguments, "backbone": trunk}
        model = getattr(ks.models, name.partition("/")[0])(**arguments)
        for layer in model._flatten_layers():
            if isinstance(layer, keras.layers.Dropout):  # each device draws its own mask
                layer.rate = 0.0
            if isinstance(layer, keras.layers.BatchNormalization) and not is_jax:
                layer.trainable = False  # only on JAX does it see the whole batch
        before = model.get_weights()
    with spread.fitting():
        batches = (spread.share(batch) for _ in range(1))
        history = model.fit(batches, steps_per_epoch=1, shuffle=False, verbose=0).history
    moves = [after - first for after, first in zip(model.get_weights(), before, strict=True)]
    state = [x.numpy() for x in model.optimizer.variables if len(x.shape)]
    return {"loss": history["loss"], "weights": moves, "optimizer": state}


def take_odd_lengths(spread):
    """A last batch of one row would leave a device with none."""
    data = ArrayBatches(POSITIONS[:3], MASKS[:3], [], batch_size=2)
    with spread.building():
        model = ks.models.coordconv_renderer(**MAPS)
    with spread.fitting():
        assert np.isfinite(model.fit(data, verbose=0).history["loss"][0])
        assert model.predict(POSITIONS[:3], verbose=0).shape == MASKS[:3].shape


def difference(one, two):
    """Relative to the size of `one`, which must not be 0."""
    one, two = (np.concatenate([np.ravel(x) for x in values]) for values in (one, two))
    return float(np.linalg.norm(one - two) / np.linalg.norm(one))


if __name__ == "__main__":
    names = sys.argv[1:]
    devices.split_cpu(2)
    with devices.process_per_device([sys.executable, *sys.argv], cpu_devices=2):
        is_first = os.environ.get("RANK", "0") == "0"
        alone = {name: step(name, devices.Devices()) for name in names if is_first}
        both = devices.all_devices()
        assert both.count == 2
        take_odd_lengths(both)
        for name in names:
            together = step(name, both)
            if is_first:
                gaps = {key: difference(alone[name][key], x) for key, x in together.items()}
                print(json.dumps([name, gaps]), flush=True)
