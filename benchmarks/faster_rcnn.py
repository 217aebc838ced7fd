"""`faster_rcnn` beside torchvision's, which must be installed.

python benchmarks/faster_rcnn.py           # throughput
python benchmarks/faster_rcnn.py --race    # also the time to mAP@0.5 of 0.95
"""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import keras
import numpy as np
import onnxruntime
from timing import median_seconds
from torchvision_rcnn import Peer

import keras_spatial as ks

# side, proposals (our default for that side), digits, batch
CASES = [(64, 32, 5, 32), (64, 32, 5, 1), (208, 104, 12, 8), (512, 256, 30, 4), (512, 256, 30, 1)]


def learn(
    model: keras.Model | Peer, images: np.ndarray, targets: dict[str, np.ndarray], goal: float
) -> float:
    """Train until validation mAP@0.5 reaches `goal`. Returns the seconds, with any compiling."""
    validation, truth = ks.datasets.scattered_mnist(300, "validation", seed=1)
    seconds = 0.0
    for step in itertools.count(1):
        rows = np.random.default_rng(step).integers(len(images), size=16)
        start = time.perf_counter()
        model.train_on_batch(images[rows], {key: value[rows] for key, value in targets.items()})
        seconds += time.perf_counter() - start
        if step % 50 == 0:
            score = ks.datasets.score_detections(truth, model.predict_on_batch(validation))["map50"]
            if score >= goal or seconds > 900:
                print(
                    f"{type(model).__name__}: mAP@0.5 {score:.3f} in {step} steps, {seconds:.0f} s"
                )
                return seconds
    raise AssertionError


def trained_pair(goal: float) -> tuple[keras.Model, Peer]:
    """Both learn first, since the time that NMS takes depends on the scores."""
    keras.utils.set_random_seed(0)
    data = ks.datasets.scattered_mnist(20_000)
    ours = ks.models.faster_rcnn(num_classes=10, coordinates=False, brightness_steps=True)
    our_seconds = learn(ours, *data, goal)
    peer = Peer(ours, 64, 32)
    print(f"{learn(peer, *data, goal) / our_seconds:.1f}× sooner")
    return ours, peer


def throughput(ours: keras.Model, trained: Peer, session: onnxruntime.InferenceSession) -> None:
    print(f"{'':<14}{'peer ms':>9}{'predict':>9}{'ONNX':>9}{'peer ms':>9}{'train':>9}")
    weights = ours.get_weights()
    for side, proposals, digits, batch in CASES:
        ours.set_weights(weights)
        peer = Peer(ours, side, proposals)
        peer.model.load_state_dict(trained.model.state_dict())
        images, targets = ks.datasets.scattered_mnist(batch, image_size=side, max_digits=digits)
        calls: dict[str, Callable[[], object]] = {
            "peer": partial(peer.predict_on_batch, images),
            "ours": partial(ours.predict_on_batch, images),
            "onnx": partial(session.run, None, {"image": images.astype("float32")}),
        }
        theirs, *others = (median_seconds({name: call})[name] for name, call in calls.items())
        row = f"{batch}×{side}×{side}".ljust(14) + f"{1000 * theirs:>9.1f}"
        row += "".join(f"{theirs / seconds:>8.1f}×" for seconds in others)
        # One after the other: each framework's idle threads spin for a while, and slow the next.
        theirs, seconds = (
            median_seconds({"step": partial(x.train_on_batch, images, targets)}, 5)["step"]
            for x in (peer, ours)
        )
        print(f"{row}{1000 * theirs:>9.1f}{theirs / seconds:>8.1f}×")


if __name__ == "__main__":
    print(keras.backend.backend())
    ours, peer = trained_pair(goal=0.95 if "--race" in sys.argv else 0.3)
    with tempfile.TemporaryDirectory() as folder:
        session = onnxruntime.InferenceSession(ks.export.to_onnx(ours, Path(folder, "a.onnx")))
    throughput(ours, peer, session)
