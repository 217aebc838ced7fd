"""The record that describes a set of weights."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pydantic

FORMAT_VERSION = 1
RECORD_FILE = "record.json"
WEIGHTS_FILE = "model.weights.h5"
CARD_FILE = "README.md"
NOT_STATED = "Not stated"
_INHERITED = ". It began from weights whose data has these terms: "
_MAX_RECORD_BYTES = 50_000_000


class DataCredit(pydantic.BaseModel, frozen=True, extra="forbid"):
    """What a model was trained on, as `DataCredit(name=…, terms=…)`: the data and its terms."""

    name: str = NOT_STATED
    terms: str = NOT_STATED

    def all_terms(self) -> list[str]:
        """Return those of this data, and of any data behind the weights it began with."""
        own, _, inherited = self.terms.partition(_INHERITED)
        return [terms for terms in (own, *inherited.split(" | ")) if terms not in ("", NOT_STATED)]

    def inheriting(self, terms: Iterable[str]) -> "DataCredit":
        """Return it with the terms of the weights that training began with."""
        own = self.terms.partition(_INHERITED)[0]
        others = " | ".join(x for x in dict.fromkeys([*self.all_terms(), *terms]) if x != own)
        return DataCredit(name=self.name, terms=own + _INHERITED + others if others else own)


class Record(pydantic.BaseModel, frozen=True, extra="forbid"):
    """What `zoo.info` returns, and what `record.json` holds.

    Attributes:
        format_version: The layout of the folder.
        name: The model's name.
        task: What it does, in a line.
        builder: The function in `keras_spatial.models` that makes it.
        arguments: That function's keyword arguments, less the labels.
        labels: The names of the classes, in the order of the outputs. Empty if there are none.
        origin: The shipped model that it derives from, whose demo and test set serve it.
        parameters: How many there are.
        metrics: Scores on data that training did not see.
        fits_images: Whether arrays are scaled to the model's size, as files are.
        examples: How many there were for `"training"`, and for `"validation"` or `"test"`.
        data: The training data and its terms.
        sha256: The checksum of the weights file.
        downloads_backbone: Whether that file leaves out a public backbone, as a shipped one does.
    """

    format_version: int
    name: str
    task: str
    builder: str
    arguments: dict[str, Any]
    labels: list[str]
    origin: str | None
    parameters: int
    metrics: dict[str, float]
    fits_images: bool | None = None
    examples: dict[str, int] = {}
    data: DataCredit
    sha256: str = pydantic.Field(pattern="^[0-9a-f]{64}$")
    downloads_backbone: bool = False

    def summary(self) -> dict[str, str]:
        """Return the record in words, for a card or a terminal."""
        more = f" and {len(self.labels) - 30:,} more" if len(self.labels) > 30 else ""
        arguments = [f"{name}={_in_short(value)}" for name, value in self.arguments.items()]
        counts = {part: f"{count:,} {part} examples" for part, count in self.examples.items()}
        scored = "".join(f" on {text}" for part, text in counts.items() if part != "training")
        rows = {
            "Task": self.task,
            "Builder": f"{self.builder}({', '.join(arguments)})",
            "Recipe": self.origin if self.origin != self.name else "",
            "Parameters": f"{self.parameters:,}",
            "Labels": ", ".join(self.labels[:30]) + more,
            **{name: f"{value:.4g}{scored}" for name, value in self.metrics.items()},
            "Data": ", ".join(filter(None, [self.data.name, counts.get("training")])),
            "Terms": self.data.terms,
            "SHA-256": self.sha256,
        }
        return {key: text for key, text in rows.items() if text}

    @pydantic.field_validator("format_version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(
                f"this release reads version {FORMAT_VERSION}, not {version}; "
                "update keras_spatial from its repository"
            )
        return version


def _in_short(argument: Any) -> Any:
    if isinstance(argument, dict):
        return argument.get("class_name")
    is_long = isinstance(argument, list) and len(argument) > 10
    return f"[{len(argument):,} items]" if is_long else argument


def read_record(folder: Path) -> Record:
    """Read a folder's record, or say what is wrong with it."""
    path = folder / RECORD_FILE
    if not path.is_file():
        raise FileNotFoundError(f"{folder} has no {RECORD_FILE}. Give a folder from `zoo.save`.")
    if path.stat().st_size > _MAX_RECORD_BYTES:
        raise ValueError(f"{path} is not a record: it has over {_MAX_RECORD_BYTES:,} bytes.")
    try:
        return Record.model_validate(json.loads(path.read_bytes()))
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise ValueError(f"{path} cannot be read ({problem}).")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
