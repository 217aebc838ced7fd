"""The verbs that use a trained model."""

import inspect
from collections.abc import Sequence
from typing import Any

from keras_spatial import zoo
from keras_spatial.common import ImageSize
from keras_spatial.files import PathLike
from keras_spatial.models.base import SpatialModel
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.verbs.sources import (
    ModelLike,
    as_model,
    find_data,
    is_tfds,
    recipe,
    shipped_relative,
)
from keras_spatial.zoo.loading import check_like


def predict(
    model: ModelLike,
    inputs: Any,
    *,
    questions: str | Sequence[str] | None = None,
    image_size: ImageSize | None = None,
    min_confidence: float | None = None,
) -> Predictions:
    """Run a model on files, and decode what it gives.

    Args:
        model: A shipped name, a saved folder, `hf://user/repo`, or a model.
        inputs: For most models an image file, a folder, a list of those, or a batch of arrays.
            Other models take text files of stories, positions or seeds, as their cards say.
        questions: For a model that answers them. Each is asked about each input.
        image_size: What to scale image files to. Defaults to the size of training.
        min_confidence: Of a detector's boxes. Defaults to 0.5.

    Returns:
        A list with a dictionary for each input, in labels and in the input's own pixels. It also
        has `.lines` of text, `.plot()` and `.write_json(path)`.

    >>> predict("coordconv_classifier", "40,52")[0]["position"]
    [40, 52]
    """
    model = as_model(model)
    given = {"questions": questions, "image_size": image_size, "min_confidence": min_confidence}
    options = {name: value for name, value in given.items() if value is not None}
    if unknown := options.keys() - inspect.signature(model.task.predict).parameters.keys():
        raise ValueError(f"A `{model.blueprint.builder}` takes no `{min(unknown)}`.")
    return model.task.predict(model, inputs, **options)


def evaluate(model: ModelLike, data: PathLike | None = None, *, split: str | None = None) -> Scores:
    """Score a model.

    Args:
        model: A shipped name, a saved folder, `hf://user/repo`, or a model.
        data: A path in the form that `train` takes, or `tfds:NAME`. Defaults to the test set of
            the model's recipe.
        split: Of `data`. Defaults to its test split, or else its validation split, or else all.

    Returns:
        A dictionary of the task's metrics. It also has the `.count` of examples, the scores
        `.by_class`, and the figures `.plot()` and `.plot_mistakes()`.

    >>> evaluate("coordconv_classifier")
    {'uniform_accuracy': 1.0, 'quadrant_accuracy': 1.0}
    """
    loaded, path = as_model(model), find_data(data, split)
    if not (shipped := shipped_relative(loaded.blueprint, path)):
        assert path
        return loaded.task.score(loaded, path, None if is_tfds(data) else split)
    if split not in (None, "test"):
        raise ValueError(
            f"A recipe scores only its test set. For the split '{split}', give `data`."
        )
    if not (path or isinstance(model, SpatialModel) or zoo.info(model).data == shipped.data):
        raise ValueError(f"{model} was trained on other data than its recipe's. Give `data`.")
    check_like(loaded, shipped.name)
    return recipe(shipped.name).score(loaded, path)


def demo(model: ModelLike, seed: int = 0) -> Predictions:
    """Show a model at work, on inputs that its recipe makes.

    Args:
        model: A shipped name, or any model that derives from one.
        seed: Of the inputs.

    Returns:
        What `predict` does.

    >>> demo("rn_babi")[0]["answer"]
    'office'
    """
    model = as_model(model)
    shipped = shipped_relative(model.blueprint)
    assert shipped
    return recipe(shipped.name).demo(model, seed)
