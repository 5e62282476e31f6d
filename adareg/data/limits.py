"""Sizes beyond which an input is refused. They lie well above real use."""

MAX_COLUMNS = 20_000
MAX_CLASSES = 10_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_DECOMPRESSED_BYTES = 2 * 2**30
