import os
import subprocess
import sys

import pytest

PROGRAM = """
import jax
from adareg.cli.compile_cache import keep_compiled_code
keep_compiled_code()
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
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    command = [sys.executable, "-c", PROGRAM]
    first, second = (subprocess.check_output(command, env=environment, text=True) for _ in "12")
    assert "cache_misses" in first and "cache_hits" not in first
    assert "cache_hits" in second and "cache_misses" not in second
    assert list(tmp_path.glob("**/adareg/compiled/*"))
