"""Reading users' tables of pictures, questions and answers."""

import os
from pathlib import Path

from keras_spatial.common import ImageSize, Seed, check_image_size
from keras_spatial.datasets.files import Progress
from keras_spatial.datasets.image_folders import decode_all
from keras_spatial.datasets.questions import Texts, plain_answer
from keras_spatial.datasets.tables import read_table
from keras_spatial.datasets.vqa import VQABatches
from keras_spatial.files import PathLike

_COLUMNS = {
    "image": (
        *("image", "imagepath", "imagefile", "imagefilename", "imagename", "images", "img"),
        *("picture", "photo", "filename", "filepath", "file", "path"),
    ),
    "question": ("question", "questions"),
    "answer": ("answer", "answers", "label"),
}


def read_vqa(
    path: PathLike,
    image_size: ImageSize = 75,
    *,
    images: PathLike | None = None,
    batch_size: int = 32,
    shuffle: bool = True,
    seed: Seed = 0,
    progress: Progress = iter,
) -> VQABatches:
    """Read a CSV or JSON Lines table with the columns `image`, `question` and `answer`.

    All pictures are decoded now, to a temporary file, so a broken one is named before training.
    A table with no answers can be given to `model.answer`.

    Args:
        path: The table.
        image_size: Pictures are scaled to fit in it, whole.
        images: The folder that the table's paths start from. Defaults to the table's own.
        batch_size: Pictures per batch, each with all its questions.
        shuffle: Whether each epoch has a new order.
        seed: Of the order.
        progress: Wraps the loop over the pictures, as `rich.progress.track` or `tqdm` would.
    """
    table, size = Path(path).expanduser(), check_image_size(image_size)
    folder = Path(images).expanduser() if images else table.parent
    files: dict[str, int] = {}
    texts, pictures, answers = Texts(), [], []
    unanswered = None
    for where, row in read_table(table, _COLUMNS, required=("image", "question")):
        file = os.path.normpath(os.path.join(folder, row["image"].replace("\\", "/")))  # noqa: PTH118
        if file not in files and not Path(file).is_file():
            raise FileNotFoundError(
                f"{where}: there is no picture {row['image']!r} under {folder.resolve()}."
            )
        pictures.append(files.setdefault(file, len(files)))
        texts.add(row["question"], where)
        if answer := plain_answer(row.get("answer", "")):
            answers.append(answer)
        else:
            unanswered = unanswered or where
    if not pictures:
        raise ValueError(f"{table} has no questions.")
    if answers and unanswered:
        raise ValueError(f"{unanswered} has no answer. Give it one, or remove it.")
    paths = [*map(Path, files)]
    decoded = decode_all(paths, size, progress, crop=False)
    return VQABatches(paths, decoded, pictures, texts, answers, batch_size, shuffle, seed)
