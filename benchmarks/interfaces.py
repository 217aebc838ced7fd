"""Times one subject through each interface, and prints JSON. `everything.py` starts this."""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import keras
import numpy as np
from subjects import data, make
from timing import median_seconds, seconds_each

import keras_spatial as ks
from keras_spatial.export.signature import named_inputs

SIZES = {"one": 1, "bulk": 192, "large": 24}
"""How many examples. The large ones are ten times the usual size each."""
BATCH_SIZES = {"one": 1, "bulk": 48, "large": 6}


def in_keras(name: str, model: keras.Model, size: str) -> dict[str, Callable[[], object]]:
    x, *training = data(name, model, SIZES[size], size == "large")
    options = {"batch_size": BATCH_SIZES[size], "verbose": 0}
    calls = {"predict": partial(model.predict, x, **options)}
    if size != "one" and model.trainable_weights:
        calls["fit"] = partial(model.fit, *training, **options)
    batch = batches(x, size)[0]
    calls["call"] = lambda: keras.tree.map_structure(keras.ops.convert_to_numpy, model(batch))
    return calls


def exported(name: str, model: keras.Model, size: str) -> dict[str, Callable[[], object]]:
    import onnxruntime
    import tensorflow as tf

    with tempfile.TemporaryDirectory() as folder:
        session = onnxruntime.InferenceSession(ks.export.to_onnx(model, Path(folder, "a.onnx")))
        saved = tf.saved_model.load(str(ks.export.to_saved_model(model, Path(folder, "a"))))

    def feeds(size: str) -> list[dict[str, np.ndarray]]:
        values = keras.tree.flatten(data(name, model, SIZES[size], size == "large")[0])
        pairs = zip(named_inputs(model).items(), values, strict=True)
        return batches({key: value.astype(x.dtype) for (key, x), value in pairs}, size)

    def serve(feeds: list[dict[str, np.ndarray]]) -> object:
        return [saved.signatures["serving_default"](**feed) for feed in feeds]

    def run(feeds: list[dict[str, np.ndarray]]) -> object:
        return [session.run(None, feed) for feed in feeds]

    return {
        f"{label} {each}": partial(call, feeds(each))
        for label, call in (("ONNX", run), ("SavedModel", serve))
        for each in ([size] if size == "large" else ["one", size])
    }


def batches(x: object, size: str) -> list:
    rows = np.arange(SIZES[size]).reshape(-1, BATCH_SIZES[size])
    return [keras.tree.map_structure(lambda values, r=r: values[r], x) for r in rows]


def scaling(name: str) -> dict[str, float]:
    """Return how much longer `predict` takes on ten times the examples, timed in turns."""
    model = make(name)
    usual, tenfold = (data(name, model, times * SIZES["bulk"])[0] for times in (1, 10))
    predict = partial(model.predict, batch_size=BATCH_SIZES["bulk"], verbose=0)
    predict(usual)
    # As long as each other, so that a slow moment of the machine is as likely in both.
    calls = {1: lambda: sum(len(predict(usual)) for _ in range(10)), 10: partial(predict, tenfold)}
    is_quick = seconds_each(partial(predict, usual), budget=0.01) < 0.15
    seconds = median_seconds(calls, rounds=3 if is_quick else 1, warm_up=0)
    return {"growth": 10 * seconds[10] / seconds[1]}


def measure(name: str, role: str, mixed: bool) -> dict[str, float]:
    """Return seconds by interface and size, and the peak memory in bytes."""
    found = {}
    for large in (False, True):
        with ks.training.precision(mixed):
            model = make(name, large, baseline=role == "baseline")
        if role == "exported":
            calls = exported(name, model, "large" if large else "bulk")
            for label, call in calls.items():
                call()
                found[label] = seconds_each(call)
            continue
        for size in ["large"] if large else ["one", "bulk"]:
            for label, call in in_keras(name, model, size).items():
                start = time.perf_counter()
                call()
                found[f"first {label} {size}"] = time.perf_counter() - start
                found[f"{label} {size}"] = seconds_each(call)
    return {**found, "memory": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}


if __name__ == "__main__":
    name, role = sys.argv[1:3]
    mixed = "--mixed-precision" in sys.argv
    print(json.dumps(scaling(name) if role == "scaling" else measure(name, role, mixed)))
