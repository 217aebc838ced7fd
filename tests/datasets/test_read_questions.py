"""Words, and the readers of questions: tables, CLEVR and bAbI."""

import json

import numpy as np
import openpyxl
import pytest
from helpers import unpacked
from PIL import Image

import keras_spatial as ks
from keras_spatial.datasets.words import encode_texts, split_words

CLEAN = "image,question,answer\na.png,How many?,3\nsub/b.png,Is it red?,yes\na.png,How wide?,2.5\n"
EXPECTED = [("a.png", "how many", "3"), ("b.png", "is it red", "yes"), ("a.png", "how wide", "2.5")]
STORY = "1 Mary got the milk.\n2 Where is it?\tkitchen\t1\n3 John left.\n4 What?\tmilk,apple\t1 3\n"


@pytest.fixture
def table(tmp_path):
    (tmp_path / "sub").mkdir()
    for name, colour in (("a.png", "red"), ("sub/b.png", "blue")):
        Image.new("RGB", (8, 8), colour).save(tmp_path / name)

    def read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return ks.datasets.read_vqa(tmp_path / name, 8, **options)

    return read


def text_of(data, tokens):
    return " ".join(data.vocabulary[token] for token in tokens if token)


def contents(data):
    """Each question's picture, words and answer as the batches give them, in the file's order."""
    found = {}
    for index, rows in enumerate(data.batches):
        inputs, answers, weights = data[index]
        assert np.array_equal(inputs["image"], data.images[data.picture_of_row[rows]])
        for row, slot in np.argwhere(weights):
            file = data.files[data.picture_of_row[rows[row]]]
            question = text_of(data, inputs["question"][row, slot])
            found[data.asked(rows)[row, slot]] = (
                file.name,
                question,
                data.labels[answers[row, slot]],
            )
    return [found[place] for place in range(len(found))]


def test_case_punctuation_and_spaces_do_not_matter():
    for text in ("what's left", "  WHAT’S\tleft ?!", "Whats, «left»…", "ｗｈａｔｓ\xa0left"):
        assert split_words(text) == ["whats", "left"]
    assert split_words("Größe? बिल्ली 何色？") == ["grösse", "बिल्ली", "何", "色"]


def test_an_unseen_word_is_not_padding_and_a_long_text_is_not_cut():
    vocabulary = ks.datasets.vocabulary_of(["Is it red?", "red"])
    assert encode_texts(["it is TEAL"], vocabulary, 4).tolist() == [[3, 2, 1, 0]]
    with pytest.raises(ValueError, match=r"at most 4 words.* has 5"):
        encode_texts(["is it red or not"], vocabulary, 4)
    with pytest.raises(ValueError, match="must have words"):
        encode_texts(["?"], vocabulary, 4)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("2.5", "2,50").replace("3", "3,0"),
        CLEAN.replace(",", "\t"),
        "sep=;\nMy questions;;\n\n" + CLEAN.replace(",", ";") + ";;\n",
        CLEAN.replace("image,question,answer", '"Image Path", QUESTION ,Answer'),
        CLEAN.replace("3\n", "3.0\n,,\n\n").replace("yes", " Yes ").replace("sub/", ".\\sub\\"),
        CLEAN.replace("Is it red?", '"Is it,\nred?"'),
        "id," + CLEAN.replace("\n", ",note\n7,").removesuffix("7,"),
    ],
)
def test_spreadsheet_habits_give_the_same_data(table, text):
    assert contents(table(text)) == EXPECTED


def test_json_lines(table):
    rows = [
        ("a.png", "How many?", 3.0),
        ("sub/b.png", "Is it red", "Yes"),
        ("a.png", "how wide", 2.5),
    ]
    lines = [json.dumps({"Image": a, "question": b, "ANSWER": c, "x": []}) for a, b, c in rows]
    assert contents(table("\ufeff" + "\r\n\r\n".join(lines), "table.JSONL")) == EXPECTED
    with pytest.raises(ValueError, match="line 2: JSON Lines"):
        table(f"{lines[0]}\n{lines[1][:-4]}", "table.jsonl")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("picture,text\na.png,Why?", "needs a header"),
        ("image,question,answer\n", "has no questions"),
        (CLEAN + "a.png,Red, or blue?,red\n", "line 5 has more cells"),
        (CLEAN + "a.png,Why?,\n", "line 5 has no answer"),
        (CLEAN + "a.png,?,no\n", "line 5: expected 1 to 200 words"),
        (CLEAN + 'a.png,"Why?,no\n', "line 5 is not CSV"),
        (CLEAN + "c.png,Why?,no\n", "line 5: there is no image 'c.png'"),
        (CLEAN + "table.csv,Why?,no\n", "table.csv cannot be read as an image"),
        (CLEAN.replace("answer", "answer,Answer"), "'answer' twice"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_names_the_cause(table, text, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        table(text)


@pytest.mark.parametrize("seed", range(4))
def test_every_question_comes_once_with_its_picture(table, tmp_path, seed):
    rng = np.random.default_rng(seed)
    pictures = rng.geometric(0.3, size=rng.integers(1, 200))
    for picture in set(pictures):
        Image.new("L", (8, 8), int(picture)).save(tmp_path / f"{picture}.png")
    rows = [(f"{picture}.png", f"q{i}", f"a{i % 7}") for i, picture in enumerate(pictures)]
    data = table("\n".join(["image,question,answer", *map(",".join, rows)]), batch_size=3)
    assert contents(data) == rows
    assert len(data.picture_of_row) <= 1.5 * len(data.files)
    assert np.concatenate([data[i][2] for i in range(len(data))]).mean() == pytest.approx(1)


def test_clevr(tmp_path):
    root = unpacked("clevr_sample", tmp_path)
    source = root / "questions" / "CLEVR_train_questions.json"
    items = json.loads(source.read_bytes())["questions"]
    data = ks.datasets.read_clevr(root, image_size=32)
    assert len(data.labels) == len(set(data.labels)) == 28
    words = [" ".join(split_words(item["question"])) for item in items]
    pictures, answers = ([str(x[key]) for x in items] for key in ("image_filename", "answer"))
    assert contents(data) == list(zip(pictures, words, answers, strict=True))

    hidden = [{key: value for key, value in x.items() if key != "answer"} for x in items]
    text = json.dumps({"questions": hidden})
    source.with_name("CLEVR_test_questions.json").write_text(text, encoding="utf-8-sig")
    with pytest.raises(FileNotFoundError, match="16 images are missing"):
        ks.datasets.read_clevr(root, "test")
    (root / "images" / "train").rename(root / "images" / "test")
    test = ks.datasets.read_clevr(root, "test", 32)
    assert (test.labels, test.answers, len(test[0])) == ([], None, 1)
    for broken, message in ((text, "None is not an answer"), ('{"questions": [{"a', "not whole")):
        source.write_text(broken)
        with pytest.raises(ValueError, match=message):
            ks.datasets.read_clevr(root)


@pytest.mark.parametrize("text", [STORY, "\ufeff" + STORY.replace("\n", " \r\n\r\n")])
def test_babi_stories_and_list_answers(tmp_path, text):
    more = "1 Émile sat.\n2 Which way?\tw,n\t1\n3 What?\tApple, Milk\n"
    (tmp_path / "qa8_lists_train.txt").write_bytes((text + more).encode())
    data = ks.datasets.read_babi(tmp_path, shuffle=False)
    inputs, answers = data[0]
    stories = [[text_of(data, x) for x in story if x.any()] for story in inputs["story"]]
    first = "mary got the milk"
    assert stories == [[first], [first, "john left"], ["émile sat"], ["émile sat"]]
    assert text_of(data, inputs["question"][2]) == "which way"
    assert [data.labels[x] for x in answers] == ["kitchen", "apple,milk", "w,n", "apple,milk"]
    assert data.tasks.tolist() == [8] * 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 Mary left.\n", "no questions"),
        ("Mary left.\n", "line 1: each story's lines are numbered"),
        (STORY.replace("3 John", "5 John"), "line 3: each story's lines"),
        (STORY.replace("\t", " "), "line 2: a question must be followed by a tab"),
        ("1 Who?\tMary\n", "line 1: a question follows"),
    ],
)
def test_bad_stories_name_the_line(tmp_path, text, message):
    (tmp_path / "story.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        ks.datasets.read_babi(tmp_path / "story.txt")


def test_an_excel_workbook(table, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Questions")
    for row in [["My survey"], [], ["Image", "Question", "Answer"], ["a.png", "How many?", 3], []]:
        sheet.append(row)
    sheet.append(["sub/b.png", "Is it red?", "Yes"])
    sheet.append(["a.png", "How wide?", 2.5])
    book.save(tmp_path / "table.xlsx")
    assert contents(ks.datasets.read_vqa(tmp_path / "table.xlsx", 8)) == EXPECTED
    book.copy_worksheet(sheet)
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(ValueError, match="just one sheet"):
        ks.datasets.read_vqa(tmp_path / "table.xlsx")
    with pytest.raises(ValueError, match=r"table\.xlsx is not an Excel workbook"):
        table(CLEAN, "table.xlsx")


def test_nan_is_a_missing_answer(table):
    rows = [{"image": "a.png", "question": "Why?", "answer": x} for x in ("no", float("nan"))]
    with pytest.raises(ValueError, match="line 2 has no answer"):
        table("\n".join(map(json.dumps, rows)), "table.jsonl")


def test_a_split_column_keeps_test_rows_out_of_training(table):
    rows = ["How many?,3,Train", "Why?,no,train", "why,no,valid", "How wide?,,test"]
    text = "image,question,answer,split\n" + "".join(f"a.png,{row}\n" for row in rows)
    with pytest.warns(UserWarning, match=r"left out of training \(1\): 2"):
        assert contents(table(text)) == EXPECTED[:1]
    assert contents(table(text, split="val")) == [("a.png", "why", "no")]
    assert table(text, split="test").labels == []
