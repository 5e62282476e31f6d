"""The errors and warnings that adareg raises on purpose."""


class InputError(ValueError):
    """Something the caller can mend. The message names the place, the cause and the fix."""


class DataWarning(UserWarning):
    """The data can be used, but the results need care."""
