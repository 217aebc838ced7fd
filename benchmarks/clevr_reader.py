"""Time and memory of `read_clevr` on generated files, up to the training set's 700,000 questions.

python benchmarks/clevr_reader.py
"""

import json
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import keras_spatial as ks
from keras_spatial.datasets.clevr import ANSWERS

STEP = {"inputs": [0], "function": "filter_material", "value_inputs": ["rubber"]}


def write(root: Path, count: int) -> Path:
    """Ten questions a picture, of 5 to 43 words, each with a program of about CLEVR's size."""
    (root / "questions").mkdir()
    (folder := root / "images" / "train").mkdir(parents=True)
    rng = np.random.default_rng(0)
    source = root / "questions" / "CLEVR_train_questions.json"
    with source.open("w") as file:
        for index in range(count):
            name = f"CLEVR_train_{index // 10:06d}.png"
            if index % 10_000 == 0:
                Image.fromarray(rng.integers(96, 104, (320, 480, 4), "uint8")).save(
                    first := folder / name
                )
            elif index % 10 == 0:
                (folder / name).hardlink_to(first)
            question = " ".join(rng.choice(ANSWERS, rng.integers(5, 44))) + "?"
            item = {"image_filename": name, "question": question, "answer": ANSWERS[index % 28]}
            file.write("," if index else '{"questions": [')
            file.write(json.dumps({**item, "program": [STEP] * 11}))
        file.write("]}")
    return source


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


before = peak_megabytes()
for count in (70_000, 700_000):
    with tempfile.TemporaryDirectory() as root:
        size = write(Path(root), count).stat().st_size
        start = time.perf_counter()
        data = ks.datasets.read_clevr(root)
        read = time.perf_counter()
        questions = sum(np.count_nonzero(data[index][2]) for index in range(20))
        print(
            f"{count:,} questions, {size / 1e6:.0f} MB: {read - start:.1f} s, "
            f"{peak_megabytes() - before:.0f} MB at the peak, "
            f"then {questions / (time.perf_counter() - read):,.0f} questions a second"
        )
