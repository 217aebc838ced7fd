"""Questions a second in training, against the same network with its pairs concatenated in torch.

python benchmarks/rn_paper_shape.py
"""

import itertools
from collections.abc import Callable

import keras
import torch
from paper_rn import PaperRelationNetwork
from timing import median_seconds

import keras_spatial as ks

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIZES = (16, 64, 512) if DEVICE == "cuda" else (16, 64)
"""The baseline gets its best batch, of this many questions."""


def baseline(width: int, mixed: bool, size: int) -> Callable[[], object]:
    inputs, answers = ks.datasets.sort_of_clevr(size)
    model = PaperRelationNetwork(width).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)

    def step() -> float:
        image, question, wanted = (torch.tensor(x).to(DEVICE) for x in (*inputs.values(), answers))
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=mixed):
            logits = model(image.permute(0, 3, 1, 2).float(), question)
        loss = torch.nn.functional.cross_entropy(logits.float(), wanted.long())
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def ours(width: int, mixed: bool, size: int) -> Callable[[], object]:
    """With eight questions on each image."""
    inputs, answers = ks.datasets.sort_of_clevr(size // 8, all_questions=True)
    inputs["question"], answers = inputs["question"][:, :8], answers[:, :8]
    with ks.training.precision(mixed):
        model = ks.zoo.load("rn_sortofclevr_paper", pretrained=False, g_units=[width] * 4)
    return lambda: model.train_on_batch(inputs, answers)


for width, mixed in itertools.product((96, 256), (False, True)):
    steps = {(f, size): f(width, mixed, size) for f in (baseline, ours) for size in SIZES}
    seconds = median_seconds(steps)
    theirs, mine = (max(size / seconds[f, size] for size in SIZES) for f in (baseline, ours))
    print(
        f"{keras.backend.backend()}, g of {width}, {'bfloat16' if mixed else 'float32'}: "
        f"{mine:,.0f} against {theirs:,.0f} questions a second, {mine / theirs:.2f}×"
    )
