"""Writes reference.md from the docstrings: `python docs/make_reference.py`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras_spatial as ks
from keras_spatial.datasets.array_batches import ArrayBatches
from keras_spatial.datasets.babi import StoryBatches
from keras_spatial.datasets.boxes.batches import BoxBatches
from keras_spatial.datasets.image_folders import ImageBatches
from keras_spatial.datasets.questions import QuestionBatches
from keras_spatial.datasets.reader import Reader
from keras_spatial.datasets.vqa import VQABatches
from keras_spatial.models.base import SpatialModel
from keras_spatial.models.frozen import FrozenBackbone
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.detection import Detections
from keras_spatial.tasks.positions import PositionTask
from keras_spatial.tasks.results import Predictions
from keras_spatial.tasks.task import Task
from keras_spatial.training.feature_cache import CachedBatches

PAGE = Path(__file__).with_name("reference.md")
READERS = ArrayBatches, ImageBatches, BoxBatches, QuestionBatches, VQABatches, StoryBatches
_HOOKS = re.compile(r"_|on_|make_|compute_|get_|from_config|build$|call$|check_|track|part$|model_")


def subclasses(cls: type) -> Iterator[type]:
    yield cls
    for child in sorted(cls.__subclasses__(), key=lambda child: child.__name__):
        yield from subclasses(child)


MODELS = [x for x in subclasses(SpatialModel) if "keras_spatial." in x.__module__]
RETURNED = [Predictions, Detections, Recipe, *MODELS, FrozenBackbone, Task, PositionTask]
RETURNED += [Reader, *READERS, CachedBatches]


def signature(thing: Any) -> str:
    parameters = inspect.signature(thing.__init__ if inspect.isclass(thing) else thing).parameters
    bare = [x.replace(annotation=x.empty) for x in parameters.values() if x.name != "self"]
    text = str(inspect.Signature(bare)).replace("Ellipsis", "...")
    text = re.sub(r"PosixPath\('\.'\)|WindowsPath\('\.'\)", "'.'", text)
    return re.sub(r"<(?:built-in )?function (\w+)[^>]*>", r"\1", text)


def prose(docstring: str) -> str:
    """Turn sections into lists, and examples into code."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(docstring))
    text = re.sub(r"(?<=Returns:\n)(    .*\n?)+", lambda x: x[0].replace("\n    ", " "), text)
    text = re.sub(r"\n {4}([\w*, ]+): ", r"\n- `\1`: ", text)
    text = re.sub(r"^(Args|Call arguments|Attributes|Returns):\n *", r"\1:\n\n", text, flags=re.M)
    return re.sub(r"^>>> .*", r"```pycon\n\g<0>\n```", text, count=1, flags=re.M | re.S)


def entry(name: str, thing: Any, is_returned: bool = False) -> str:
    if is_returned:
        usage = f"Also has what `{thing.__base__.__name__}` has." * (thing.__base__ in RETURNED)
    else:
        usage = "" if hasattr(thing, "model_fields") else f"`{name}{signature(thing)}`"
    members = []
    for key, member in vars(thing).items() if inspect.isclass(thing) else ():
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if inspect.isfunction(function) and function.__doc__ and not _HOOKS.match(key):
            call = "" if isinstance(member, property) else signature(getattr(thing, key))
            members.append(f"**`.{key}{call}`** {prose(function.__doc__)}")
    return "\n\n".join(filter(None, [f"### {name}", usage, prose(thing.__doc__), *members]))


def reference() -> str:
    parts = ["# Reference", "`python docs/make_reference.py` writes this page from the docstrings."]
    verbs = [name for name in ks.__all__ if inspect.isfunction(getattr(ks, name))]
    packages = [name for name in ks.__all__ if name not in verbs]
    parts.append(" · ".join(f"[{name}](#{name})" for name in ("verbs", *packages)))
    parts += ["## verbs", *(entry(name, getattr(ks, name)) for name in verbs)]
    for package in packages:
        module = getattr(ks, package)
        parts += [f"## {package}", prose(module.__doc__)]
        parts += [entry(f"{package}.{name}", getattr(module, name)) for name in module.__all__]
    parts.append("## What the verbs, the builders and the readers return")
    parts += [entry(cls.__name__, cls, is_returned=True) for cls in RETURNED]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
