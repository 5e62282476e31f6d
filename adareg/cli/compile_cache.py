"""Keeps compiled code between runs. Only the command does this: it affects the whole process."""

import os

import jax

MAX_BYTES = 2**30


def keep_compiled_code() -> None:
    """JAX's own variables come first, such as JAX_COMPILATION_CACHE_DIR."""
    # The default, a second, would keep only the train step.
    settings = {"jax_persistent_cache_min_compile_time_secs": 0.05}
    current = jax.config.values
    if current["jax_enable_compilation_cache"] and not current["jax_compilation_cache_dir"]:
        from platformdirs import user_cache_path

        folder = user_cache_path("adareg", appauthor=False) / "compiled"
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)  # What it holds gets run.
        except OSError:
            return
        if not os.access(folder, os.W_OK):
            return
        jax.config.update("jax_compilation_cache_dir", str(folder))
        settings["jax_compilation_cache_max_size"] = MAX_BYTES
    for name, value in settings.items():
        if name.upper() not in os.environ:
            jax.config.update(name, value)
