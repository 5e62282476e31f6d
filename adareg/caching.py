"""The folder in which compiled code and frozen encoders' features outlive a process."""

import os
from pathlib import Path

import jax

from adareg.errors import InputError

VARIABLE = "ADAREG_CACHE"
MAX_COMPILED_BYTES = 2**30
MIN_COMPILE_SECONDS = 0.02  # JAX's default, a second, would keep only the train step.

_folder: Path | None = None
_compiled_folders: set[str] = set()  # Those that we gave JAX, and so may replace.


def use_cache(folder: str | os.PathLike[str] | None = None) -> Path | None:
    """Keeps compiled code and frozen encoders' features on disk, so that later runs are quicker.

    The command always does. In Python it is your choice, because it turns on JAX's compilation
    cache for the whole process. JAX's own settings for that cache take precedence.

    Args:
        folder: Where to keep them, or `"none"` to keep no more features and leave JAX as it is.
            By default it is the variable `ADAREG_CACHE`, or else your user's cache folder. Code in
            this folder gets run, so nobody else should be able to write to it.

    Returns:
        The folder, or None if there is none. Only a folder that you named is an error if it
        cannot be written to.
    """
    from platformdirs import user_cache_path

    global _folder
    named, _folder = folder or os.environ.get(VARIABLE), None
    if named == "none":
        return None
    path = Path(named or user_cache_path("adareg", appauthor=False)).expanduser().absolute()
    if _is_made(path / "compiled") and _is_made(path / "features"):
        _folder = path
        _keep_compiled_code(path / "compiled")
    elif named:
        raise InputError(f"The cache {path} cannot be written to. Name another folder, or none.")
    return _folder


def features_folder() -> Path | None:
    return _folder and _folder / "features"


def _is_made(folder: Path) -> bool:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _keep_compiled_code(folder: Path) -> None:
    from jax.experimental.compilation_cache import compilation_cache

    settings: dict[str, float] = {"jax_persistent_cache_min_compile_time_secs": MIN_COMPILE_SECONDS}
    if jax.config.values["jax_compilation_cache_dir"] in (None, "", *_compiled_folders):
        _compiled_folders.add(str(folder))
        compilation_cache.set_cache_dir(str(folder))
        compilation_cache.reset_cache()  # JAX looks for a folder only once.
        settings["jax_compilation_cache_max_size"] = MAX_COMPILED_BYTES
    for name, value in settings.items():
        if name.upper() not in os.environ:
            jax.config.update(name, value)
