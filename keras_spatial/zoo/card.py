"""A record as a model card, with the header that the Hugging Face Hub reads."""

import re

import yaml

from keras_spatial.models.blueprint import BUILDERS
from keras_spatial_zoo.record import Record


def card(record: Record) -> str:
    # The Hub checks the header against lists of its own, so none of the user's text goes there.
    header = {
        "library_name": "keras-spatial",
        "pipeline_tag": BUILDERS[record.builder][1].hub_tag,
        "tags": ["keras", record.builder],
    }
    rows = "".join(
        f"| {_plain(key)} | {_plain(text)} |\n" for key, text in record.summary().items()
    )
    return (
        f"---\n{yaml.safe_dump(header)}---\n\n"
        f"# {_plain(record.name)}\n\n"
        "Open it with `keras_spatial.zoo.load(folder)`, or from the Hugging Face Hub with "
        '`keras_spatial.zoo.load("hf://USER/REPO")`.\n\n'
        f"| | |\n|---|---|\n{rows}"
    )


def _plain(text: str) -> str:
    """Escape users' text, so that Markdown shows it as written."""
    return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", " ".join(text.split()))
