import itertools
import math

import numpy as np
import pytest
import renderers

from keras_spatial.datasets import Scenes, encode_question, sort_of_clevr
from keras_spatial.datasets.sort_of_clevr_scenes import ANSWERS, QUESTIONS
from keras_spatial.datasets.sort_of_clevr_words import QUESTION_TEXTS


def brute_force(centres, is_circle, bits):
    me, subtype = bits[:6].argmax(), bits[8:].argmax()
    shapes = ["circle" if circle else "square" for circle in is_circle]
    if bits[6]:
        return shapes[me] if subtype == 0 else "yes" if centres[me][subtype - 1] < 37.5 else "no"
    if subtype == 2:
        return str(shapes.count(shapes[me]))
    pick = min if subtype == 0 else max  # both return the first of equals
    others = [other for other in range(6) if other != me]
    return shapes[pick(others, key=lambda other: sum((centres[me] - centres[other]) ** 2))]


@pytest.mark.parametrize("all_questions", [False, True])
def test_answers_match_brute_force(all_questions):
    inputs, answers = sort_of_clevr(400, seed=5, all_questions=all_questions)
    scenes = Scenes.random(400, seed=5)
    assert (inputs["image"] == scenes.render()).all()
    for place in np.ndindex(*answers.shape):
        scene = scenes.centres[place[0]], scenes.is_circle[place[0]]
        assert ANSWERS[answers[place]] == brute_force(*scene, inputs["question"][place])


def test_ties_go_to_the_earlier_colour_and_counts_decode():
    centres = np.array([[[37, 37], [27, 37], [47, 37], [37, 7], [37, 67], [38, 50]]])
    scenes = Scenes(centres, np.array([[False, True, False, True, False, False]]))
    about_red = [ANSWERS[index] for index in scenes.answers()[0, :6]]
    assert about_red == ["square", "yes", "yes", "circle", "circle", "4"]


def test_scenes_follow_the_definition():
    scenes = Scenes.random(2000, seed=1)
    assert (scenes.centres.min(), scenes.centres.max()) == (5, 69)
    pairs = (pair for scene in scenes.centres.tolist() for pair in itertools.combinations(scene, 2))
    assert min(itertools.starmap(math.dist, pairs)) == 10
    assert 0.48 < scenes.is_circle.mean() < 0.52
    assert len(np.unique(QUESTIONS, axis=0)) == 36


def test_pictures_equal_opencvs():
    scenes = Scenes.random(50, seed=2)
    expected = list(map(renderers.opencv, scenes.centres, scenes.is_circle))
    np.testing.assert_array_equal(scenes.render(), expected, strict=True)


def test_the_seed_decides_the_data():
    first, again, other = (sort_of_clevr(5, seed=seed)[0] for seed in (1, 1, 2))
    assert all((first[key] == again[key]).all() for key in first)
    assert (first["image"] != other["image"]).any()


@pytest.mark.parametrize("count", [0, 2.5, 10**9])
def test_refuses_a_bad_count(count):
    with pytest.raises(ValueError, match=f"num_scenes={count}"):
        sort_of_clevr(count)


def test_every_wording_encodes_to_its_bits():
    assert (np.array([encode_question(text) for text in QUESTION_TEXTS]) == QUESTIONS).all()


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("  what is the SHAPE of the grey one", [4, 6, 8]),
        ("Is the blue object in the upper half?", [2, 6, 10]),
        ("What shape is the object furthest away from the yellow object?", [5, 7, 9]),
        ("How many objects have the same shape as the green object?", [1, 7, 10]),
    ],
)
def test_other_phrasings(text, bits):
    assert np.flatnonzero(encode_question(text)).tolist() == bits


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Is the red object on the right?",
        "Is the red object not on the left?",
        "Is the red object left of the blue object?",
        "What colour is closest to the red object?",
        "How many other objects have the shape of the red object?",
        "What shape is the purple object?",
    ],
)
def test_a_question_that_the_bits_cannot_hold_is_refused(text):
    with pytest.raises(ValueError, match="not a Sort-of-CLEVR question"):
        encode_question(text)
