"""The recipe's time to 89% relational accuracy, beside an estimate for the paper's architecture.

python benchmarks/rn_time_to_accuracy.py [SEED ...]
"""

import sys
import tempfile
import time

import keras
import torch
from paper_rn import PaperRelationNetwork
from timing import median_seconds

import keras_spatial as ks
from keras_spatial_zoo.data.sort_of_clevr import VALIDATION_SEED, accuracy_by_kind

QUESTIONS_THE_BASELINE_NEEDS = 3.9e6
TARGET = 0.89


class ReachedError(Exception):
    """Ends the run at the target."""


class StopAtTarget(keras.callbacks.Callback):
    def __init__(self) -> None:
        super().__init__()
        self.validation = ks.datasets.sort_of_clevr(500, seed=VALIDATION_SEED, all_questions=True)

    def on_epoch_end(self, epoch: int, logs: object = None) -> None:
        if accuracy_by_kind(self.model, *self.validation)["relational_accuracy"] > TARGET:
            raise ReachedError


def recipe_seconds(seed: int) -> float:
    """Includes making the data, building, compiling, validating and checkpoints."""
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        try:
            ks.train("rn_sortofclevr", out=folder, seed=seed, callbacks=[StopAtTarget()])
        except ReachedError:
            return time.perf_counter() - start
    return float("inf")


def baseline_questions_per_second(batch_size: int) -> float:
    inputs, answers = ks.datasets.sort_of_clevr(batch_size)
    image = torch.tensor(inputs["image"]).permute(0, 3, 1, 2).float()
    question, answers = torch.tensor(inputs["question"]), torch.tensor(answers).long()
    model = PaperRelationNetwork()
    optimizer = torch.optim.Adam(model.parameters(), 1e-4)

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(image, question), answers).backward()
        optimizer.step()

    return batch_size / median_seconds({"step": step})["step"]


if __name__ == "__main__":
    # Its public version uses 64. It gets the faster of that and a batch that suits the cache.
    rate = max(baseline_questions_per_second(size) for size in (16, 64))
    baseline = QUESTIONS_THE_BASELINE_NEEDS / rate
    print(f"baseline: {rate:.0f} questions a second, so {baseline:.0f} s if extrapolated")
    for seed in map(int, sys.argv[1:] or [0]):
        seconds = recipe_seconds(seed)
        print(f"{keras.backend.backend()} seed {seed}: {seconds:.0f} s")
