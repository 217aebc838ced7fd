"""The rules of docs/contributing.md on what may import and name what."""

import ast
import inspect
import re
from pathlib import Path

import keras
import pytest

import keras_spatial as ks

ROOT = Path(__file__).parents[1]
FOLDERS = {
    "keras_spatial": "keras_spatial",
    "keras_spatial_zoo": "zoo",
    "keras_spatial_shell": "keras_spatial_shell",
}
FILES = {
    ".".join([package, *file.relative_to(ROOT / folder).with_suffix("").parts]): file
    for package, folder in FOLDERS.items()
    for file in sorted((ROOT / folder).rglob("*.py"))
}
TREES = {module: ast.parse(file.read_bytes()) for module, file in FILES.items()}
ORDER = [
    *("the catalogue", "common", "files", "extras", "internals", "ops", "layers", "datasets"),
    *("plots", "callbacks", "training", "tasks", "backbones", "models", "export", "zoo", "recipes"),
    *("the shipped recipes", "verbs", "the shell"),
]
OWN = rf"(?:{'|'.join(FOLDERS)})\b"


def part(module):
    """Return a module's name in `ORDER`."""
    package, first, *_ = *module.split("."), "__init__"
    if package == "keras_spatial_shell":
        return "the shell"
    if package == "keras_spatial_zoo":
        is_catalogue = first in ("__init__", "record", "catalogue", "hub")
        return "the catalogue" if is_catalogue else "the shipped recipes"
    return "verbs" if first == "__init__" or inspect.isfunction(getattr(ks, first, 0)) else first


def text_of(node):
    """Return a string, with `{}` for each field of an f-string, or None for any other node."""
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(x) or "{}" for x in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def strings(node):
    """Yield all but the docstrings."""
    if (text := text_of(node)) is not None:
        yield text
    elif not (isinstance(node, ast.Expr) and text_of(node.value)):
        for child in ast.iter_child_nodes(node):
            yield from strings(child)


def imported_by(tree):
    """Yield names, with those imported inside functions, by string, and in another process."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"Write in full: {ast.unparse(node)}"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and re.search(
            r"(import_module|import_extra|__import__|run_module)$", ast.unparse(node.func)
        ):
            yield from filter(None, map(text_of, node.args[:1]))
    for text in strings(tree):
        yield from re.findall(rf"^{OWN}\.[\w.{{}}]+$", text)
        yield from re.findall(rf"(?:-m|^import|^from) ({OWN}[\w.{{}}]*)", text, re.M)


def imports():
    return [(module, name) for module, tree in TREES.items() for name in imported_by(tree)]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("def f():\n    from keras_spatial import verbs", "keras_spatial.verbs"),
        ("importlib.import_module('torch')", "torch"),
        ("name = f'keras_spatial_zoo.{name}.recipe'", "keras_spatial_zoo.{}.recipe"),
        ("run([python, '-m', 'keras_spatial.export.writers'])", "keras_spatial.export.writers"),
        ("run(f'{python} -m keras_spatial_shell list')", "keras_spatial_shell"),
        ("run([python, '-c', 'import keras_spatial.verbs'])", "keras_spatial.verbs"),
    ],
)
def test_an_import_is_seen_in_any_form(code, name):
    assert set(imported_by(ast.parse(code))) == {name}


def test_imports_run_one_way():
    own = [(a, b) for a, b in imports() if re.match(OWN, b)]
    assert len(own) > 300
    assert ("keras_spatial.verbs.sources", "keras_spatial_zoo.{}.recipe") in own
    assert [(a, b) for a, b in own if ORDER.index(part(b)) > ORDER.index(part(a))] == []


def test_no_shipped_recipe_imports_another():
    def model_of(module):
        return {*module.split(".")[1:2]} & {*ks.zoo.list_models(), "{}"}

    pairs = [(a, b) for a, b in imports() if part(a) == "the shipped recipes"]
    pairs = [(a, b) for a, b in pairs if b.startswith("keras_spatial_zoo.")]
    assert len(pairs) > 10
    assert [(a, b) for a, b in pairs if model_of(b) - model_of(a)] == []


def test_no_message_in_the_library_names_a_shell_flag():
    flag = re.compile(r"(?<![\w-])--[a-z]")
    naming = {module for module, tree in TREES.items() if any(map(flag.search, strings(tree)))}
    assert {part(module) for module in naming} == {"the shell"}, naming


def test_no_task_names_a_shipped_model():
    texts = [x for module, tree in TREES.items() if part(module) == "tasks" for x in strings(tree)]
    assert len(texts) > 100
    assert [x for x in texts if any(name in x for name in ks.zoo.list_models())] == []


def private_names(tree):
    """Yield each of the packages' names that a script uses, and that is in no `__all__`."""
    aliases = {}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            aliases[alias.asname or alias.name] = prefix + alias.name
    names = set(imported_by(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and re.fullmatch(r"[\w.]+", text := ast.unparse(node)):
            first, _, rest = text.partition(".")
            names.add(f"{aliases.get(first, first)}.{rest}")
    for name in filter(re.compile(OWN).match, sorted(names)):
        package, *path = name.split(".")
        thing, is_public = ks, package == "keras_spatial"
        while is_public and path and inspect.ismodule(thing):
            is_public = path[0] in getattr(thing, "__all__", ())
            thing = getattr(thing, path.pop(0), None)
        if not is_public:
            yield name


def test_a_private_name_is_seen_in_any_form():
    code = "import keras_spatial as k; from keras_spatial.ops import nms; k.zoo.card; k.zoo.load.x"
    assert [*private_names(ast.parse(code))] == ["keras_spatial.ops.nms", "keras_spatial.zoo.card"]


def test_the_examples_use_public_names_only():
    trees = {x.name: ast.parse(x.read_bytes()) for x in ROOT.glob("examples/*.py")}
    assert len(trees) > 10
    assert [(file, name) for file, tree in trees.items() for name in private_names(tree)] == []


def test_only_the_lowest_packages_and_export_import_a_backend():
    users = {a for a, b in imports() if re.match(r"(tensorflow|jax|torch)\b", b)}
    users.remove("keras_spatial.datasets.boxes.keras_cv_boxes")  # `tf.data`, on any backend
    users.remove("keras_spatial.datasets.tfds.unpacking")  # TFDS, likewise
    assert set(map(part, users)) == {"internals", "ops", "training", "export"}


def test_only_internals_uses_private_names_of_the_frameworks():
    """A private name is ours if we define it, and no class of Keras that we extend has it."""
    trees = {FILES[module]: tree for module, tree in TREES.items() if part(module) != "internals"}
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
