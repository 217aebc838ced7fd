"""Importing optional packages, with the command that installs one that is missing."""

import importlib
import importlib.metadata
import importlib.util
import json
import sys
from types import ModuleType
from urllib.parse import urlparse
from urllib.request import url2pathname

_DISTRIBUTION = "keras-spatial-zoo"
_EXTRAS = {
    "tensorflow_datasets": "tfds",
    "keras_cv": "keras-cv",
    "keras_hub": "keras-hub",
}


def import_extra(package: str) -> ModuleType:
    if package not in sys.modules and importlib.util.find_spec(package) is None:
        command = install_command(_EXTRAS[package])
        raise ModuleNotFoundError(f"This needs {package}. Install it with: {command}")
    return importlib.import_module(package)


def install_command(extra: str) -> str:
    """Name where this copy came from: the name alone means nothing on PyPI."""
    installed = importlib.metadata.distributions(name=_DISTRIBUTION)
    stored = next(filter(None, (found.read_text("direct_url.json") for found in installed)), None)
    if stored is None:
        return f'pip install ".[{extra}]" (in a clone of the repository)'
    origin = json.loads(stored)  # PEP 610
    url = origin["url"]
    if origin.get("dir_info", {}).get("editable"):
        return f'pip install -e "{url2pathname(urlparse(url).path)}[{extra}]"'
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f'pip install "{_DISTRIBUTION}[{extra}] @ {url}"'
