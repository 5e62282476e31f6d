"""Turns groups of settings into a command's flags."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_args, get_origin

import typer

from adareg.config.declaring import Group, Setting, first_type

Command = Callable[..., None]


def with_flags(*groups: type[Group]) -> Callable[[Command], Command]:
    """Adds the groups to a command, which receives the flags that were given as `**options`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            command(**{name: value for name, value in arguments.items() if value not in (None, [])})

        *own, _options = inspect.signature(command).parameters.values()
        flags = [_flag(each, g.title) for g in groups for each in g.settings() if each.has_flag]
        run.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in own + flags}
        return run

    return decorate


def _flag(setting: Setting, panel: str) -> inspect.Parameter:
    """Its default is None, so that the setting's own default stands in one place."""
    kind, text = setting.value_type, setting.description
    if get_origin(kind) in (tuple, list, Mapping):
        kind, text = list[first_type(get_args(kind)[0])], f"{text} Repeat for more."  # type: ignore[misc]
    option = typer.Option(*filter(None, [setting.flag]), help=text, rich_help_panel=panel)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
