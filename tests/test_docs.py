import doctest
import importlib
import inspect
import re
import runpy
from pathlib import Path

import pytest
from helpers import default_backend_only

import keras_spatial as ks
import keras_spatial_shell
import keras_spatial_zoo
from keras_spatial.models.blueprint import BUILDERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CARDS = sorted(ROOT.glob("zoo/*/README.md"))
SLOW = [pytest.mark.slow, default_backend_only]


def examples(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S))


@pytest.mark.parametrize(
    "page",
    [PAGES[0], *(pytest.param(x, marks=SLOW) for x in PAGES[1:] if examples(x))],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "ks." in examples(page)
    exec(compile(examples(page), str(page), "exec"), {"__name__": "example"})


def modules_with_examples():
    for package in (ks, keras_spatial_shell, keras_spatial_zoo):
        folder = Path(package.__file__).parent
        for file in sorted(folder.rglob("*.py")):
            if b">>> " in file.read_bytes():
                parts = file.relative_to(folder).with_suffix("").parts
                yield ".".join([package.__name__, *parts]).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_docstring_examples_run(name, tmp_path, tmp_path_factory, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KERAS_HOME", str(tmp_path_factory.mktemp("keras")))
    if ".tfds." in name:
        request.getfixturevalue("data_dir")
    result = doctest.testmod(importlib.import_module(name), verbose=False)
    assert result.attempted and not result.failed


def builders_readers_and_verbs():
    readers = [x for x in ks.datasets.__all__ if x.startswith("read_") or x == "from_tfds"]
    yield from (getattr(ks.models, name) for name in BUILDERS)
    yield from (getattr(ks.datasets, name) for name in readers)
    yield from filter(inspect.isfunction, (getattr(ks, name) for name in ks.__all__))


@pytest.mark.parametrize("function", list(builders_readers_and_verbs()))
def test_a_docstring_has_every_argument_the_result_and_an_example(function):
    sections = re.search(r"^Args:(.*)^Returns:.*^>>> ", inspect.getdoc(function), re.S | re.M)
    assert sections, "It needs `Args`, `Returns` and an example, in this order."
    described = " ".join(re.findall(r"^    ([\w*, ]+):", sections[1], re.M))
    assert set(re.findall(r"\w+", described)) == set(inspect.signature(function).parameters)


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    written = script["PAGE"].read_text(encoding="utf-8")
    assert written == script["reference"](), "Run `python docs/make_reference.py`."
    assert "### models.faster_rcnn" in written


def test_links_lead_somewhere():
    assert len(CARDS) == len(ks.zoo.list_models())
    for page in PAGES + CARDS:
        prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)
        for link in re.findall(r"\]\((?!https:)([^)#]+)", prose):
            assert (page.parent / link).exists(), f"{page}: {link}"


@pytest.mark.parametrize("name", ks.zoo.list_models())
def test_the_readme_has_a_row_for_each_model(name):
    (row,) = (line for line in PAGES[0].read_text("utf-8").splitlines() if f"[`{name}`]" in line)
    assert f"{ks.zoo.info(name).parameters:,}" in row
