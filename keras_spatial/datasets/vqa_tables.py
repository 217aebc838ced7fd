"""Reading users' tables of images, questions and answers."""

import os
from collections.abc import Iterator
from pathlib import Path

from keras_spatial.common import ImageSize, Seed, check_image_size
from keras_spatial.datasets.files import Progress
from keras_spatial.datasets.image_folders import decode_all
from keras_spatial.datasets.notes import Notes
from keras_spatial.datasets.questions import Texts, plain_answer
from keras_spatial.datasets.splits import Splits, grouped, split_word
from keras_spatial.datasets.tables import IMAGE_HEADINGS, SPLIT_HEADINGS, Row, read_table
from keras_spatial.datasets.vqa import VQABatches
from keras_spatial.datasets.words import split_words
from keras_spatial.files import PathLike

_COLUMNS = {
    "image": IMAGE_HEADINGS,
    "question": ("question", "questions"),
    "answer": ("answer", "answers", "label"),
    "split": SPLIT_HEADINGS,
}


class QuestionSet:
    """A table of questions about images, whose `split` column may divide it.

    Attributes:
        splits: Its questions by split, numbered from 1.
        notes: What was left out so far.
    """

    def __init__(self, path: PathLike) -> None:
        self.path, self.notes = Path(path).expanduser(), Notes()
        self._answered: set[int] = set()
        named: dict[int, str] = {}
        asked: dict[int, tuple[str, ...]] = {}
        number = 0
        for number, (_, row) in self._rows():
            if row.get("answer"):
                self._answered.add(number)
            if "split" in row:
                named[number] = row["split"]
                asked[number] = row["image"], *split_words(row["question"])
        if not number:
            raise ValueError(f"{self.path} has no questions.")

        def repeated(numbers: set[int], others: set[int]) -> set[int]:
            """Splits often share images, so it is the question about one that must be new."""
            unseen = {asked[other] for other in others}
            return {own for own in numbers if asked.get(own) in unseen}

        found = grouped((split_word(name), number) for number, name in named.items())
        numbers = range(1, number + 1)
        self.splits = Splits(self.path, numbers, found, self.notes, repeated, "Questions")

    def has_targets(self, split: str) -> bool:
        """Whether there is such a split, with answers."""
        return not self._answered.isdisjoint(self.splits.members(split))

    def rows(self, split: str | None = None) -> Iterator[Row]:
        """Read a split's rows again, since a large table is not kept in memory."""
        chosen = set(self.splits.choose(split))
        return (row for number, row in self._rows() if number in chosen)

    def _rows(self) -> Iterator[tuple[int, Row]]:
        return enumerate(read_table(self.path, _COLUMNS, required=("image", "question")), 1)


def read_vqa(
    path: PathLike,
    image_size: ImageSize = 75,
    *,
    split: str | None = None,
    images: PathLike | None = None,
    batch_size: int = 32,
    shuffle: bool = True,
    seed: Seed = 0,
    progress: Progress = iter,
) -> VQABatches:
    """Read visual question answering data: a table of `image`, `question` and `answer`.

    All images are decoded now, to a temporary file, so a broken one is named before training.
    A table with no answers can be given to `model.answer`.

    Args:
        path: The table, as CSV, `.xlsx` or JSON Lines.
        image_size: Images are scaled to fit in it, whole.
        split: `"train"`, `"val"`, `"trainval"`, `"test"` or `"all"`, by the column `split`.
            Defaults to `"train"`, which in a table without that column is everything.
        images: The folder that the table's paths start from. Defaults to the table's own.
        batch_size: Images per batch, each with all its questions.
        shuffle: Whether each epoch has a new order.
        seed: Of the order.
        progress: Wraps the loop over the images, as `rich.progress.track` or `tqdm` would.

    Returns:
        Batches for `fit`, with `.vocabulary`, `.files`, and the split's answers as `.labels`.

    >>> from PIL import Image
    >>> Image.new("RGB", (8, 8), "red").save("red.png")
    >>> _ = Path("red.csv").write_text("image,question,answer\\nred.png,Is it red?,Yes")
    >>> read_vqa("red.csv").labels
    ['yes']
    """
    size, table = check_image_size(image_size), QuestionSet(path)
    folder = Path(images).expanduser() if images else table.path.parent
    files: dict[str, int] = {}
    texts, image_of_question, answers = Texts(), [], []
    unanswered = None
    for where, row in table.rows(split):
        file = os.path.normpath(os.path.join(folder, row["image"].replace("\\", "/")))  # noqa: PTH118
        if file not in files and not Path(file).is_file():
            raise FileNotFoundError(
                f"{where}: there is no image {row['image']!r} under {folder.resolve()}."
            )
        image_of_question.append(files.setdefault(file, len(files)))
        texts.add(row["question"], where)
        if answer := plain_answer(row.get("answer", "")):
            answers.append(answer)
        else:
            unanswered = unanswered or where
    if answers and unanswered:
        raise ValueError(f"{unanswered} has no answer. Give it one, or remove it.")
    paths = [*map(Path, files)]
    decoded = decode_all(paths, size, progress, crop=False)
    table.notes.warn()
    return VQABatches(paths, decoded, image_of_question, texts, answers, batch_size, shuffle, seed)
