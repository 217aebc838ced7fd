"""What the shipped Relation Network's card claims, beyond its record."""

import numpy as np
import pytest
import renderers
from helpers import assert_close, default_backend_only

import keras_spatial as ks
from keras_spatial.datasets import Scenes
from keras_spatial.datasets.sort_of_clevr_scenes import QUESTIONS
from keras_spatial_zoo.data import sort_of_clevr as data
from keras_spatial_zoo.rn_sortofclevr import recipe

NAME = "rn_sortofclevr"


@pytest.fixture(scope="module")
def model():
    return ks.zoo.load(NAME)


def test_the_record_meets_the_targets():
    metrics = ks.zoo.info(NAME).metrics  # test_catalogue.py computes these again
    assert metrics["relational_accuracy"] >= 0.993
    assert metrics["non_relational_accuracy"] >= 0.999


def test_test_scenes_are_unseen_in_any_mirroring_or_colouring():
    def layouts(centres):
        return {frozenset(map(tuple, scene)) for scene in centres.tolist()}

    test = layouts(Scenes.random(recipe.TEST_SCENES, data.TEST_SEED).centres)
    assert len(test) >= 2000
    training = data.training_scenes().centres
    for mirror in ([0, 0], [0, 74], [74, 0], [74, 74]):
        mirrored = np.abs(mirror - training)
        assert not test & (layouts(mirrored) | layouts(mirrored[..., ::-1]))


@pytest.mark.parametrize("draw", renderers.CRISP + renderers.DEGRADED)
@pytest.mark.slow
def test_other_renderers(model, draw):
    scenes = Scenes.random(2000, seed=20)
    images = np.array(list(map(draw, scenes.centres, scenes.is_circle)))
    inputs = {"image": images, "question": np.tile(QUESTIONS, (len(scenes), 1, 1))}
    scores = data.accuracy_by_kind(model, inputs, scenes.answers())
    scores = [scores["relational_accuracy"], scores["non_relational_accuracy"]]
    print(draw.__name__, np.round(scores, 4))
    assert min(scores) >= (0.99 if draw in renderers.CRISP else 0.97)


def test_pixels_may_be_uint8_or_floats_in_either_range(model):
    inputs, _ = ks.datasets.sort_of_clevr(8, seed=21)
    inputs["image"][0] = 0
    expected = model.predict(inputs, verbose=0)
    assert np.isfinite(expected).all()
    for image in (inputs["image"].astype("float32"), inputs["image"] / 255):
        assert_close(model.predict({**inputs, "image": image}, verbose=0), expected)


@default_backend_only
@pytest.mark.slow
def test_a_new_head_learns_a_new_kind_of_question():
    def colour_of_closest(count, seed):
        scenes = Scenes.random(count, seed)
        questions = np.eye(6, 11, dtype="float32")
        questions[:, 6:8] = 1  # bits that no question of the old kinds sets together
        images = np.repeat(scenes.render(), 6, axis=0)
        return {
            "image": images,
            "question": np.tile(questions, (count, 1)),
        }, scenes.closest().ravel()

    model = ks.zoo.load(NAME, num_classes=6)
    model.fit(*colour_of_closest(1000, seed=22), epochs=5, verbose=0)
    accuracy = model.evaluate(*colour_of_closest(500, seed=23), verbose=0, return_dict=True)
    print(accuracy)
    assert model.optimizer.iterations.numpy() < 1000
    assert accuracy["accuracy"] >= 0.9


def test_the_explanation_points_at_the_subject_and_its_partner(model):
    scenes = Scenes.random(200, seed=24)
    question = ks.datasets.encode_question("What shape is farthest from the blue object?")
    inputs = {"image": scenes.render(), "question": np.tile(question, (200, 1))}
    found = ks.models.explain_relations(model, inputs)
    rows = np.arange(200)
    partner = found.objects[rows, found.influence.argmax(1)]
    farthest = scenes.centres[rows, scenes.farthest()[:, 2]]
    assert (np.linalg.norm(found.subject - scenes.centres[:, 2], axis=1) < 5).mean() > 0.95
    assert (np.linalg.norm(partner - farthest, axis=1) < 5).mean() > 0.8
