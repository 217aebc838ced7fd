"""Reading CLEVR v1.0 (Johnson et al., arXiv:1612.06890)."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.common import ImageSize, Seed, check_choice, check_image_size
from keras_spatial.datasets.files import read_each
from keras_spatial.datasets.images import read_image
from keras_spatial.datasets.questions import Texts, plain_answer
from keras_spatial.datasets.vqa import VQABatches
from keras_spatial.files import PathLike

ANSWERS = (
    *("yes", "no", *map(str, range(11)), "small", "large", "rubber", "metal"),
    *("cube", "sphere", "cylinder"),
    *("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
)
"""All 28. The paper's head has a 29th output, which no question uses."""


def read_clevr(
    path: PathLike,
    split: str = "train",
    image_size: ImageSize = 128,
    *,
    batch_size: int = 8,
    shuffle: bool = True,
    seed: Seed = 0,
) -> VQABatches:
    """Read one split. Its `labels` are always all 28 answers, apart from `"test"`, which has none.

    Args:
        path: The folder that holds `questions` and `images`.
        split: `"train"`, `"val"` or `"test"`.
        image_size: Images are scaled to fit in it, whole, as each batch is made.
        batch_size: Images per batch, each with all its questions: about ten.
        shuffle: Whether each epoch has a new order.
        seed: Of the order.

    Returns:
        Batches for `fit`, as those of `read_vqa`.

    >>> import json
    >>> from PIL import Image
    >>> for folder in ("CLEVR/images/val", "CLEVR/questions"):
    ...     Path(folder).mkdir(parents=True, exist_ok=True)
    >>> Image.new("RGB", (48, 32)).save("CLEVR/images/val/0.png")
    >>> question = {"image_filename": "0.png", "question": "Is there a cube?", "answer": "no"}
    >>> text = json.dumps({"questions": [question]})
    >>> _ = Path("CLEVR/questions/CLEVR_val_questions.json").write_text(text)
    >>> len(read_clevr("CLEVR", "val").labels)
    28
    """
    root, size = Path(path).expanduser(), check_image_size(image_size)
    check_choice("split", split, ("train", "val", "test"))
    source = root / "questions" / f"CLEVR_{split}_questions.json"
    names: dict[str, int] = {}
    texts, image_of_question, answers = Texts(), [], []
    known = {answer: answer for answer in ANSWERS}
    for number, item in enumerate(_questions(source)):
        where = f"{source}, question {number}"
        if not isinstance(item, dict) or not isinstance(item.get("image_filename"), str):
            raise ValueError(f"{where} has no `image_filename`.")
        image_of_question.append(names.setdefault(item["image_filename"], len(names)))
        texts.add(item.get("question"), where)
        if split != "test":
            if not (answer := known.get(plain_answer(str(item.get("answer"))))):
                raise ValueError(f"{where}: {item.get('answer')!r} is not an answer of CLEVR.")
            answers.append(answer)
    if not image_of_question:
        raise ValueError(f"{source} has no list of `questions`.")
    files = [root / "images" / split / name for name in names]
    if missing := [file for file in files if not file.is_file()]:
        raise FileNotFoundError(f"{len(missing):,} images are missing, such as {missing[0]}.")
    images = _Streamed(files, size)
    data = VQABatches(files, images, image_of_question, texts, answers, batch_size, shuffle, seed)
    return data.relabelled(ANSWERS) if answers else data


def _questions(path: Path) -> Iterator[Any]:
    """One by one: with their programs, the training questions take gigabytes as Python objects."""
    import ijson

    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist. Give the folder CLEVR_v1.0.")
    try:
        with path.open("rb") as file:
            file.seek(len(codecs.BOM_UTF8) * file.peek().startswith(codecs.BOM_UTF8))
            yield from ijson.items(file, "questions.item")
    except (ijson.JSONError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not whole UTF-8 JSON: {str(error).splitlines()[0]}") from None


class _Streamed:
    """Images that are read when they are indexed."""

    def __init__(self, files: list[Path], size: tuple[int, int]) -> None:
        self.files, self.size, self.shape = files, size, (len(files), *size, 3)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        files = [self.files[row] for row in rows]
        return np.array([*read_each(lambda file: read_image(file, self.size), files, iter)])
