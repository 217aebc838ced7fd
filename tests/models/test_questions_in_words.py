"""Models that read words: about images, and about stories."""

import json

import keras
import numpy as np
import onnxruntime
import pytest
from helpers import assert_close, default_backend_only, randomise
from PIL import Image

import keras_spatial as ks
from keras_spatial.datasets.sort_of_clevr_scenes import ANSWERS
from keras_spatial.datasets.sort_of_clevr_words import QUESTION_TEXTS
from keras_spatial_zoo.rn_babi.swaps import Swaps
from keras_spatial_zoo.rn_sortofclevr_text.wordings import wordings

SCENES = ks.datasets.Scenes.random(24, seed=11)
IMAGES = SCENES.render()


@pytest.fixture(scope="module")
def shipped():
    return ks.zoo.load("rn_sortofclevr_text")


@pytest.fixture
def table(tmp_path):
    """Old questions, and for some images a new one with new words and answers."""
    lines = ["image,question,answer"]
    for index, image in enumerate(IMAGES):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
        answers = [ANSWERS[x].upper() for x in SCENES.answers()[index]]
        lines += [f"{index}.png,{QUESTION_TEXTS[k]},{answers[k]}" for k in (index, 35 - index)]
        if index % 3:
            answer = "smooth" if SCENES.is_circle[index, 0] else "pointy"
            lines.append(f"{index}.png,Judge the red outline,{answer}")
    (tmp_path / "table.csv").write_text("\n".join(lines))
    return tmp_path / "table.csv"


def test_answers_in_words(shipped, tmp_path):
    truth = [ANSWERS[index] for index in SCENES.answers()[0]]
    Image.fromarray(IMAGES[0]).save(tmp_path / "scene.png")
    assert shipped.answer(IMAGES[0], QUESTION_TEXTS) == truth
    assert shipped.answer(tmp_path / "scene.png", [x.upper() for x in QUESTION_TEXTS]) == truth
    on_the_right = ["yes" if x > 37 else "no" for x in SCENES.centres[:, 4, 0]]
    assert shipped.answer(IMAGES, ["is the grey  thing on the right"] * 24) == on_the_right
    large = Image.fromarray(IMAGES[0]).resize((300, 300)).convert("RGBA")
    assert shipped.answer(large, QUESTION_TEXTS[:3]) == truth[:3]
    with pytest.warns(UserWarning, match="unknown, such as .'rigth'"):
        shipped.answer(IMAGES[0], ["Is red on the rigth?"])
    for images, questions, message in [
        (IMAGES[0], "Is it red?", "Give a list"),
        (IMAGES[:2], ["Is it red?"] * 3, "2 images and 3 questions"),
        (IMAGES[0], ["red " * 33], "at most 32 words"),
    ]:
        with pytest.raises(ValueError, match=message):
            shipped.answer(images, questions)


def test_the_records_meet_the_targets():
    text, paper = (ks.zoo.info(f"rn_sortofclevr_{name}").metrics for name in ("text", "paper"))
    for kind in ("relational_accuracy", "non_relational_accuracy"):
        assert text[f"seen_{kind}"] >= 0.99
        assert text[f"held_out_{kind}"] >= 0.97
        assert paper[kind] >= 0.94
    assert ks.zoo.info("rn_babi").metrics["tasks_passed"] >= 18


def test_padding_changes_nothing(shipped):
    longer = ks.zoo.load("rn_sortofclevr_text", question_length=40)
    randomise(longer.get_layer("head"), 0.01)  # probabilities far from 0 and 1 show small changes
    shorter = ks.zoo.load("rn_sortofclevr_text", question_length=12)
    shorter.set_weights(longer.get_weights())
    tokens = longer.encode(QUESTION_TEXTS[:6])
    expected = shorter({"image": IMAGES[:6], "question": tokens[:, :12]})
    for padded in (tokens, np.roll(tokens, 9, axis=1)):
        assert_close(expected, longer.predict({"image": IMAGES[:6], "question": padded}), 1e-5)


def test_held_out_wordings_are_new():
    seen = set(wordings("train", 100))
    assert not seen & {*wordings("test", 30), *wordings("validation", 30)}


def test_extending_keeps_what_was_learned_and_learns_more(shipped, table, tmp_path):
    data = ks.datasets.read_vqa(table, batch_size=12)
    truth = np.array(data.labels)[data.answers]
    is_old = np.isin(truth, ANSWERS)
    with pytest.warns(UserWarning, match="outline"), pytest.raises(ValueError, match="extended"):
        shipped.fit(data)
    with pytest.raises(ValueError, match="extended"):
        ks.zoo.load("rn_sortofclevr_text", vocabulary=shipped.vocabulary[:1:-1])

    model = shipped.extended(data)
    assert model.vocabulary[: len(shipped.vocabulary)] == shipped.vocabulary
    assert model.vocabulary[len(shipped.vocabulary) :] == ["judge", "outline"]
    assert model.labels == [*ANSWERS, "pointy", "smooth"]
    assert model.answer(data) == shipped.answer(data)
    assert model.evaluate(data, verbose=0)[1] == pytest.approx((model.answer(data) == truth).mean())
    model.fit(data, epochs=25, verbose=0)
    right = model.answer(data) == truth
    assert right[is_old].mean() > 0.9
    assert right[~is_old].mean() > 0.9

    model.save(tmp_path / "model.keras")
    ks.zoo.save(model, tmp_path / "zoo")
    for loaded in (
        keras.saving.load_model(tmp_path / "model.keras"),
        ks.zoo.load(tmp_path / "zoo"),
    ):
        assert (loaded.vocabulary, loaded.labels) == (model.vocabulary, model.labels)
        assert all(map(np.array_equal, loaded.get_weights(), model.get_weights()))


def test_an_images_questions_share_one_pass_of_the_trunk(table):
    inputs, _, weights = ks.datasets.read_vqa(table)[0]
    assert (len(inputs["image"]), np.count_nonzero(weights)) == (24, 64)


def test_readers_that_do_not_fit_are_refused(shipped, table):
    with pytest.raises(ValueError, match="takes questions as vectors"):
        ks.zoo.load("rn_sortofclevr").fit(ks.datasets.read_vqa(table))
    with pytest.raises(ValueError, match=r"images of \(75, 75\)"):
        shipped.answer(ks.datasets.read_vqa(table, 32))
    table.write_text("image,question\n0.png," + "red " * 33)
    with pytest.raises(ValueError, match="at most 32 words"):
        shipped.answer(ks.datasets.read_vqa(table))
    with pytest.raises(ValueError, match="no answers"):
        shipped.evaluate(ks.datasets.read_vqa(table))
    with pytest.raises(ValueError, match="distinct words"):
        ks.models.relation_vqa(vocabulary=["Is it red?"], num_classes=2)


@default_backend_only
def test_the_word_lists_lie_beside_an_export(tmp_path):
    model = ks.models.relation_vqa(
        vocabulary=["grün", "b"], labels=["ja", "nö"], question_length=3, image_size=8
    )
    ks.export.to_saved_model(model, tmp_path / "saved")
    session = onnxruntime.InferenceSession(ks.export.to_onnx(model, tmp_path / "model.onnx"))
    lists = {"vocabulary": ["[padding]", "[unknown]", "grün", "b"], "labels": ["ja", "nö"]}
    for name, words in lists.items():
        assert json.loads((tmp_path / f"model.{name}.json").read_bytes()) == words
        assert json.loads((tmp_path / "saved/assets.extra" / f"{name}.json").read_bytes()) == words
        assert json.loads(session.get_modelmeta().custom_metadata_map[name]) == words


@default_backend_only
@pytest.mark.slow
def test_the_shell_answers_and_fine_tunes(shell, table):
    line = shell("predict", "rn_sortofclevr_text", "0.png", "-q", QUESTION_TEXTS[5])
    assert line.split()[-2:] == [ANSWERS[SCENES.answers()[0, 5]], "(100%)"]
    assert "0.7500" in shell("evaluate", "rn_sortofclevr_text", "--data", table)
    shell("train", "rn_sortofclevr_text", "--data", table, "--steps", 2, "--out", "run")
    assert ks.zoo.load("run").labels[-1] == "smooth"


def test_the_papers_design_sums_over_all_pairs_of_tagged_cells():
    model = ks.models.relation_vqa(
        design="paper", image_size=32, num_classes=3, g_units=(6, 5), f_units=(4,)
    )
    randomise(model)
    inputs = {"image": IMAGES[:1, :32, :32], "question": np.eye(11, dtype="float32")[:1]}
    cells = model.backbone.predict(inputs["image"], verbose=0).reshape(4, 24)
    objects = np.c_[cells, [[-1, -1], [-1, 1], [1, -1], [1, 1]]]
    x = np.array([[*a, *b, *inputs["question"][0]] for a in objects for b in objects])
    weights = [
        w for name in ("relations", "f0", "head") for w in model.get_layer(name).get_weights()
    ]
    for depth in range(3):
        x = np.maximum(x @ weights[2 * depth] + weights[2 * depth + 1], 0)
        x = x.sum(0) / 4 if depth == 1 else x
    scores = np.exp(x @ weights[6] + weights[7])
    assert_close(model(inputs)[0], scores / scores.sum())


def test_stories_ignore_padding_but_not_order():
    model = ks.zoo.load("rn_babi")
    story = ["Mary went to the garden.", "John got the milk.", "Mary moved to the office."]
    texts = [story, "\n".join(story[::-1]), " ".join([*story, "John left the milk."])]
    assert model.answer(texts, ["where is MARY"] * 3) == ["office", "garden", "office"]
    assert model.answer([story], ["Where is Mary?"] * 2) == ["office"] * 2
    randomise(model.get_layer("head"), 0.01)
    inputs = model.inputs_for([story], ["Where is Mary?"])
    padded = {**inputs, "story": np.pad(inputs["story"], [(0, 0), (2, 5), (0, 0)])}
    assert_close(model(padded), model.predict(inputs, verbose=0), 1e-5)


def write_stories(path, count):
    """Short ones, and a last one that makes a batch of another shape."""
    rng, lines = np.random.default_rng(0), []
    for _ in range(count):
        names, places = rng.permutation(["Ann", "Bo"]), rng.choice(["inn", "barn", "mill"], 2)
        lines += [f"{i + 1} {names[i]} is in the {places[i]}." for i in range(2)]
        lines.append(f"3 Where is Ann?\t{places[names == 'Ann'][0]}")
    lines += [f"{i + 1} Ann is in the inn." for i in range(20)] + ["21 Where is Ann?\tinn"]
    path.write_text("\n".join(lines))
    return path


def test_a_new_story_model_learns_with_its_defaults(tmp_path):
    data = ks.datasets.read_babi(write_stories(tmp_path / "stories.txt", 128), batch_size=16)
    model = ks.models.relation_text_qa(vocabulary=data.vocabulary, labels=data.labels, hops=1)
    assert model.fit(data, epochs=12, verbose=0).history["accuracy"][-1] > 0.95
    assert model.answer(["Bo is in the inn. Ann is in the mill."], ["Where is Ann?"]) == ["mill"]


@default_backend_only
def test_the_shell_reads_stories(shell, tmp_path):
    (tmp_path / "story.txt").write_text("Mary got the milk.\r\nMary went to\r\nthe office.\r\n")
    assert "office" in shell("predict", "rn_babi", "story.txt", "-q", "Where is the milk?")
    (tmp_path / "story.txt").write_text("1 Mary went to the garden.\n2 Where is Mary?\tgarden")
    assert "evaluate" in shell("predict", "rn_babi", "story.txt", "-q", "Where?", fails=True)
    shell("train", "rn_babi", "--data", write_stories(tmp_path / "own.txt", 20), "--steps", 2)
    assert "barn" in ks.zoo.info(tmp_path / "runs" / "rn_babi").labels


def test_swapped_words_keep_a_story_true():
    model = ks.zoo.load("rn_babi", pretrained=False)
    inputs = model.inputs_for([["Fred got the milk", "Fred took the apple"]] * 50, ["What"] * 50)
    answers, tasks = np.full(50, model.labels.index("apple,milk")), np.full(50, 8)
    swaps = Swaps(model.vocabulary, model.labels, 20)
    swapped, answers = swaps.apply(inputs, answers, tasks, np.random.default_rng(0))
    assert len(set(answers)) == 3
    for story, answer in zip(np.array(model.vocabulary)[swapped["story"]], answers, strict=True):
        assert story[0, 0] == story[1, 0]
        assert model.labels[answer] == ",".join(sorted(story[:, 3]))
