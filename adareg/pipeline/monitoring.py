"""Hands each epoch's figures to the user's callback and to TensorBoard."""

import re
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from adareg.config import RunOptions
from adareg.errors import InputError
from adareg.files import require_room_for
from adareg.training import Report, hosts


class Monitor:
    """It checks its settings at once, and writes nothing before the first epoch."""

    def __init__(self, options: RunOptions) -> None:
        self.on_epoch, self.folder = options.on_epoch, options.tensorboard
        self.writers: dict[Path, Any] = {}
        if self.on_epoch is not None and not callable(self.on_epoch):
            raise InputError("`on_epoch` must be a function that takes a dict of figures.")
        if self.folder is not None:
            if find_spec("tensorboard") is None:
                raise InputError("--tensorboard needs TensorBoard. Run `pip install tensorboard`.")
            require_room_for(Path(self.folder), "--tensorboard")

    def stage(self, name: str) -> Report:
        return partial(self._report, name)

    def close(self) -> None:
        while self.writers:
            self.writers.popitem()[1].close()

    def _report(self, stage: str, model: str, epoch: int, logs: dict[str, float]) -> None:
        if self.folder is not None and hosts.is_writer():
            writer = self._writer(Path(self.folder, stage, re.sub(r"[^\w.=+, -]", "_", model)))
            for name, value in logs.items():
                writer.add_scalar(name, value, epoch)
            writer.flush()
        if self.on_epoch:
            self.on_epoch({"stage": stage, "model": model, "epoch": epoch, **logs})

    def _writer(self, folder: Path) -> Any:
        from tensorboard.summary import Writer

        if folder not in self.writers:
            self.writers[folder] = Writer(str(folder))
        return self.writers[folder]
