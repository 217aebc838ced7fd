"""The rules of docs/contributing.md on what may import what."""

import ast
import re
from pathlib import Path

import keras_spatial as ks

ROOT = Path(ks.__file__).parent
ORDER = [
    *("common", "files", "extras", "ops", "layers", "datasets", "plots", "callbacks", "models"),
    *("export", "zoo", "recipes", "a shipped model", "cli"),
]


def level(module):
    package, *rest = module.split(".")[1:]
    is_shipped = package == "zoo" and rest and rest[0] in ks.zoo.list_models()
    return ORDER.index("a shipped model" if is_shipped else package)


def imports():
    """Yield `(importer, imported)`, with the imports inside functions."""
    for file in ROOT.rglob("*.py"):
        importer = ".".join(file.relative_to(ROOT.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom) and file != ROOT / "__init__.py":
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((importer, prefix + alias.name) for alias in node.names)


def test_imports_run_one_way():
    own = [(a, b) for a, b in imports() if b.startswith("keras_spatial.")]
    assert len(own) > 300
    assert [(a, b) for a, b in own if level(b) > level(a)] == []


def test_only_ops_and_export_import_a_backend():
    users = {a for a, b in imports() if re.match(r"(tensorflow|jax|torch)\b", b)}
    users.remove("keras_spatial.datasets.boxes.keras_cv_boxes")  # `tf.data`, on any backend
    assert {user.split(".")[1] for user in users} == {"ops", "export"}
