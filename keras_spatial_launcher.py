"""Starts `keras-spatial` with the frameworks' logs silenced.

This is outside the package because importing any part of that imports Keras, and by then
TensorFlow has already written to the terminal. Set KERAS_SPATIAL_VERBOSE=1 to see the logs.
"""

import io
import logging
import os
import sys
import warnings


def main() -> None:
    if not os.environ.get("KERAS_SPATIAL_VERBOSE"):
        _silence_frameworks()
    try:
        from keras_spatial.cli import commands
    except KeyboardInterrupt:
        sys.exit(130)
    except (ModuleNotFoundError, ValueError) as error:
        if "KERAS_BACKEND" not in os.environ:
            raise
        sys.exit(
            f"Error: KERAS_BACKEND={os.environ['KERAS_BACKEND']} does not work ({error}). "
            "Use tensorflow, or jax or torch after `pip install jax` or `pip install torch`."
        )
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class's name may not fit a pipe's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    commands.main()


def _silence_frameworks() -> None:
    # Native code writes to descriptor 2 whatever its log level, so Python moves to a copy of it.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore")
