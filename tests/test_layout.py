"""The rules of docs/contributing.md on what may import what."""

import ast
import re
from pathlib import Path

import keras

import keras_spatial as ks

ROOT = Path(ks.__file__).parent
ORDER = [
    *("common", "files", "extras", "internals", "ops", "layers", "datasets", "plots", "training"),
    *("callbacks", "models", "export", "zoo", "recipes", "a shipped model", "cli"),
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


def test_only_the_lowest_packages_and_export_import_a_backend():
    users = {a for a, b in imports() if re.match(r"(tensorflow|jax|torch)\b", b)}
    users.remove("keras_spatial.datasets.boxes.keras_cv_boxes")  # `tf.data`, on any backend
    assert {user.split(".")[1] for user in users} == {"internals", "ops", "training", "export"}


def test_only_internals_uses_private_names_of_the_frameworks():
    """A private name is ours if we define it, and no class of Keras that we extend has it."""
    trees = {x: ast.parse(x.read_bytes()) for x in ROOT.rglob("*.py") if x.name != "internals.py"}
    used, defined = set(), set()
    for file, node in ((file, node) for file, tree in trees.items() for node in ast.walk(tree)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        if isinstance(node, ast.ClassDef):
            used |= {(file.name, x.name) for x in node.body if isinstance(x, ast.FunctionDef)}
        elif isinstance(node, ast.Attribute):
            used.add((file.name, node.attr))
            if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
                defined.add(node.attr)
        elif isinstance(node, ast.Call) and re.fullmatch(
            "(get|set|has)attr", ast.unparse(node.func)
        ):
            used.add((file.name, ast.unparse(node.args[1]).strip("'")))
    x = keras.Input((1,))
    extended = keras.Model(x, x), keras.optimizers.Muon(), keras.callbacks.Callback()
    ours = defined - {name for value in (*extended, keras.utils.PyDataset()) for name in dir(value)}
    ours |= {"_asdict", "_fields", "_replace"}  # a named tuple's public methods
    assert {(file, x) for file, x in used if re.match("_[a-z]", x) and x not in ours} == set()
    assert [
        (a, b)
        for a, b in imports()
        if re.match(r"(keras|tensorflow|jax|torch)\b.*\.(_|src|python)", b)
    ] == []
