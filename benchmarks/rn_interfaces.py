"""Questions a second through each interface of `rn_sortofclevr`, beside the paper's shape in torch.

python benchmarks/rn_interfaces.py
"""

import tempfile
from pathlib import Path

import keras
import onnxruntime
import tensorflow as tf
import torch
from paper_rn import PaperRelationNetwork
from timing import median_seconds

import keras_spatial as ks


def compare(model: keras.Model, folder: Path, count: int) -> None:
    inputs, answers = ks.datasets.sort_of_clevr(count)
    feed = {name: value.astype("float32") for name, value in inputs.items()}
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    saved = tf.saved_model.load(str(folder / "saved"))
    peer = PaperRelationNetwork().eval()
    images = torch.tensor(feed["image"]).permute(0, 3, 1, 2).split(16)
    questions = torch.tensor(feed["question"]).split(16)

    @torch.no_grad()
    def baseline() -> object:
        return list(map(peer, images, questions))

    contenders = {
        "baseline inference": baseline,
        "predict": lambda: model.predict(inputs, verbose=0),
        "predict_on_batch": lambda: model.predict_on_batch(inputs),
        "ONNX Runtime": lambda: session.run(None, feed),
        "SavedModel": lambda: saved.signatures["serving_default"](**feed),
        "fit": lambda: model.fit(inputs, answers, verbose=0),
    }
    # One at a time: idle threads of one runtime spin, and would slow the next.
    times = {name: median_seconds({name: call}, 5)[name] for name, call in contenders.items()}
    for name, seconds in times.items():
        ratio = times["baseline inference"] / seconds
        print(f"{count:>5} questions  {name:<20}{1000 * seconds:>9.2f} ms {ratio:>7.2f}×")


if __name__ == "__main__":
    model = ks.zoo.load("rn_sortofclevr")
    with tempfile.TemporaryDirectory() as scratch:
        ks.export.to_onnx(model, Path(scratch, "model.onnx"))
        ks.export.to_saved_model(model, Path(scratch, "saved"))
        for count in (1, 1000):
            compare(model, Path(scratch), count)
