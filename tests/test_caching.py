import os
import subprocess
import sys

import pytest

import adareg

PROGRAM = """
import jax
import adareg
jax.numpy.ones(2) + 1  # JAX has by now found that it has no cache.
adareg.use_cache()
jax.monitoring.register_event_listener(lambda event, **_: print(event))
jax.jit(lambda x: jax.numpy.tanh(x @ x))(jax.numpy.ones((3, 3)))
"""


@pytest.mark.slow
def test_a_second_process_reuses_what_the_first_compiled(tmp_path):
    environment = os.environ | {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
        "JAX_ENABLE_COMPILATION_CACHE": "true",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    for name in ("JAX_COMPILATION_CACHE_DIR", "ADAREG_CACHE"):
        environment.pop(name, None)
    command = [sys.executable, "-c", PROGRAM]
    first, second = (subprocess.check_output(command, env=environment, text=True) for _ in "12")
    assert "cache_misses" in first and "cache_hits" not in first
    assert "cache_hits" in second and "cache_misses" not in second
    assert list(tmp_path.glob("**/adareg/compiled/*"))


def test_a_named_folder_that_cannot_be_made_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(adareg.InputError, match="cannot be written to"):
        adareg.use_cache(tmp_path / "file" / "cache")
