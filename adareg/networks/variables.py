"""What a network learns and keeps."""

from typing import Any, NamedTuple


class Variables(NamedTuple):
    params: Any
    buffers: Any  # Batch statistics and anything else that gets no gradient.
