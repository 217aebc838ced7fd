import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import pytest
from helpers import default_backend_only

import keras_spatial as ks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CARDS = sorted(ROOT.glob("zoo/*/README.md"))


def examples(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S))


@pytest.mark.parametrize(
    "page",
    [PAGES[0], *(pytest.param(x, marks=default_backend_only) for x in PAGES[1:] if examples(x))],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(examples(page), str(page), "exec"), {"__name__": "example"})


def test_docstring_examples_run():
    packages = (ks.layers, ks.datasets)
    names = [m.name for p in packages for m in pkgutil.iter_modules(p.__path__, f"{p.__name__}.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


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
