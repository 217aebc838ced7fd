"""Reading stories and questions in the format of bAbI (Weston et al., arXiv:1502.05698)."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from keras_spatial.common import Seed, check_choice
from keras_spatial.datasets.questions import QuestionBatches, Texts, plain_answer
from keras_spatial.datasets.text_files import read_lines
from keras_spatial.files import PathLike

MAX_SENTENCES = 1296
_PADDED_LENGTHS = np.array([16, 48, 144, 432, MAX_SENTENCES])  # few, since each is compiled
_FILE_NAME = re.compile(r"qa(\d+)_(?:.*_)?(train|valid|test)\.txt", re.IGNORECASE)
_LINE = re.compile(r"(\d+)\s+([^\t]*)(?:\t\s*([^\t]*).*)?")
_COMPASS = {"n", "e", "s", "w", "north", "east", "south", "west"}


class StoryBatches(QuestionBatches):
    """Yields `({"story": (B, N, L), "question": (B, L)}, answers)`, grouped by length.

    Attributes:
        tasks: Each question's task, from its file's name, or 0.
        stories: For each question, a number that the questions of its story share.
    """

    def __init__(
        self,
        texts: Texts,
        sentences: Sequence[int],
        questions: Sequence[tuple[int, int, int, int]],
        answers: Sequence[str],
        batch_size: int,
        shuffle: bool,
        seed: Seed,
    ) -> None:
        """Each question is its text's row, a start and a count in `sentences`, and its task."""
        self._sentences = np.array(sentences)
        self._questions, self.stories, self._counts, self.tasks = np.array(questions).T
        self._lengths = _PADDED_LENGTHS[np.searchsorted(_PADDED_LENGTHS, self._counts)]
        super().__init__(texts, answers, self._lengths, batch_size, shuffle, seed)

    def inputs_of(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        steps = np.arange(self._lengths[rows].max())
        sentences = self._sentences.take(self.stories[rows, None] + steps, mode="clip")
        story = self.tokens(np.where(steps < self._counts[rows, None], sentences, -1))
        return {"story": story, "question": self.tokens(self._questions[rows])}


def read_babi(
    path: PathLike | Sequence[PathLike],
    split: str = "train",
    *,
    tasks: Iterable[int] | None = None,
    batch_size: int = 64,
    shuffle: bool = True,
    seed: Seed = 0,
) -> StoryBatches:
    """Read questions, each with all the sentences of its story that come before it.

    An answer that is a list, such as `milk,apple`, is one class. Its items are sorted, unless they
    are compass directions, whose order is the answer. The supporting facts' numbers are not read.

    Args:
        path: A file, a list of files, or a folder such as `en-10k`.
        split: Which of a folder's files: `"train"`, `"valid"` or `"test"`.
        tasks: Which of a folder's tasks, by number. Defaults to all that it has.
        batch_size: Questions per batch.
        shuffle: Whether each epoch has a new order.
        seed: Of the order.

    Returns:
        Batches for `fit`, with `.vocabulary`, and the answers as `.labels`.

    >>> _ = Path("story.txt").write_text("1 Mary went home.\\n2 Where is Mary?\\thome")
    >>> read_babi("story.txt").labels
    ['home']
    """
    if not isinstance(path, str) and isinstance(path, Sequence):
        files = [Path(name).expanduser() for name in path]
    elif (path := Path(path).expanduser()).is_dir():
        found = task_files(path, split)
        if missing := sorted(set(wanted := list(tasks or found)) - set(found)):
            raise FileNotFoundError(f"{path} has no {split} file for the tasks {missing}.")
        files = [found[task] for task in wanted]
    else:
        files = [path]

    texts, questions, answers = Texts(), [], []
    sentences: list[int] = []
    for file in files:
        task, start = _task_and_split(file)[0], len(sentences)
        for where, number, text, answer in _lines(file):
            start = len(sentences) if number == 1 else start
            if not answer:
                sentences.append(texts.add(text, where))
                continue
            if not 0 < (count := len(sentences) - start) <= MAX_SENTENCES:
                raise ValueError(f"{where}: a question follows 1 to {MAX_SENTENCES:,} sentences.")
            questions.append((texts.add(text, where), start, count, task))
            answers.append(_one_class(answer))
    if not questions:
        raise ValueError(
            f"{path} has no questions. A question is followed by a tab and its answer."
        )
    return StoryBatches(texts, sentences, questions, answers, batch_size, shuffle, seed)


def task_files(folder: Path, split: str) -> dict[int, Path]:
    """Return a folder's files of one split, by task."""
    check_choice("split", split, ("train", "valid", "test"))
    found = sorted((*_task_and_split(file), file) for file in folder.iterdir())
    if files := {task: file for task, part, file in found if part == split}:
        return files
    raise FileNotFoundError(
        f"{folder} has no file like qa1_{split}.txt. Give a folder like en-10k."
    )


def _task_and_split(file: Path) -> tuple[int, str]:
    match = _FILE_NAME.fullmatch(file.name)
    return (int(match[1]), match[2].lower()) if match else (0, "")


def _lines(file: Path) -> Iterator[tuple[str, int, str, str]]:
    """Yield where each line is, its number in its story, its text, and its answer if it has one."""
    before = 0
    for line_number, line in read_lines(file):
        where, match = f"{file}, line {line_number}", _LINE.fullmatch(line)
        if not match or int(match[1]) not in (1, before + 1):
            raise ValueError(f"{where}: each story's lines are numbered from 1. Found: {line:.80}")
        if "?" in match[2] and not match[3]:
            raise ValueError(f"{where}: a question must be followed by a tab and its answer.")
        yield where, (before := int(match[1])), match[2], match[3]


def _one_class(answer: str) -> str:
    items = [plain_answer(item) for item in answer.split(",")]
    return ",".join(items if set(items) <= _COMPASS else sorted(items))
