"""Finding models: the ones that ship with the package, users' own folders, and those on the Hub."""

import difflib
import fnmatch
from os import PathLike
from pathlib import Path

from keras_spatial_zoo import hub
from keras_spatial_zoo.record import RECORD_FILE, Record, read_record

CATALOGUE = Path(__file__).parent


def list_models(pattern: str = "*") -> list[str]:
    """Return the names of the shipped models that match a shell-style pattern, such as `rn_*`."""
    names = sorted(path.parent.name for path in CATALOGUE.glob(f"*/{RECORD_FILE}"))
    return fnmatch.filter(names, pattern)


def info(name: str | PathLike[str]) -> Record:
    """Return the record of a shipped model, a folder that `save` wrote, or `hf://user/repo`."""
    return read_record(locate(name, with_weights=False))


def locate(name: str | PathLike[str], with_weights: bool = True) -> Path:
    """Return a model's folder. A shipped name wins over a folder; `./name` means the folder."""
    if isinstance(name, str) and name.startswith(hub.HUB_PREFIX):
        return hub.download(name, with_weights)
    names = list_models()
    if isinstance(name, str) and name in names:
        return CATALOGUE / name
    path = Path(name).expanduser()
    if path.is_dir():
        return path
    if path.exists():
        raise ValueError(
            f"{path} is a file. Give a model's name or a folder from `zoo.save`. "
            "A `.keras` file opens with `keras.saving.load_model`."
        )
    near = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    hint = f"Did you mean '{near[0]}'?" if near else f"The models are: {', '.join(names)}."
    raise ValueError(f"There is no model or folder named '{name}'. {hint}")
