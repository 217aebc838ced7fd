"""Fetching a zoo folder from the Hugging Face Hub."""

import re
from pathlib import Path

from keras_spatial_zoo.record import RECORD_FILE, WEIGHTS_FILE, checksum, read_record

HUB_PREFIX = "hf://"


def download(address: str, with_weights: bool) -> Path:
    """Return the folder, in huggingface_hub's cache, of `hf://user/repo` or `…@revision`."""
    match = re.fullmatch(r"([^/@]+/[^/@]+)/?(?:@(.+))?", address.removeprefix(HUB_PREFIX))
    if not match:
        raise ValueError(
            f"A model on the Hub is hf://USER/REPO, or hf://USER/REPO@REVISION. Received: {address}"
        )
    import huggingface_hub as hub  # only now, since it takes longer than listing the models

    def fetch(file: str, revision: str | None) -> Path:
        try:
            return Path(hub.hf_hub_download(match[1], file, revision=revision))
        except Exception as error:  # its HTTP client's errors share no narrower class
            raise OSError(
                f"{file} could not be fetched from {address}, which must hold a folder from "
                f"`zoo.save`. {error}"
            ) from error

    record = fetch(RECORD_FILE, match[2])
    try:
        expected = read_record(record.parent).sha256
    except ValueError:
        _forget(record)
        raise
    if not with_weights:
        return record.parent
    for _ in ("the cached copy", "a new one"):
        # The cache names the folder after its commit, so both files are of the same one.
        weights = fetch(WEIGHTS_FILE, revision=record.parent.name)
        if checksum(weights) == expected:
            return record.parent
        _forget(weights)
    raise ValueError(
        f"{WEIGHTS_FILE} from {address} is damaged: its SHA-256 is not the one in {RECORD_FILE}. "
        "Its owner must upload the whole folder again."
    )


def _forget(cached: Path) -> None:
    """Remove a file from the cache, where it is a link to its content."""
    cached.resolve().unlink()
    cached.unlink(missing_ok=True)
