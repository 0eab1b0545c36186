"""Reads the environment's options and the trainer's settings from the command line's extra flags."""

from collections.abc import Iterator, Sequence
from typing import Any

from pentathlon.options import Options, literal, unknown
from pentathlon.registry import problem_of


def config_of(env_id: str | None) -> type[Options]:
    """The options of an id. One that is not ours declares none."""
    problem = problem_of(env_id)
    return Options if problem is None else problem.Config


def _pairs(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    waiting = list(words)
    while waiting:
        flag, has_value, text = waiting.pop(0).partition("=")
        if not flag.startswith("--"):
            raise ValueError(f"unexpected argument {flag!r}: options are written --name value")
        if not has_value:
            text = waiting.pop(0) if waiting and not waiting[0].startswith("--") else "true"
        yield flag[2:].replace("-", "_"), text


def _add(values: dict[str, Any], name: str, value: Any) -> None:
    """A flag that is given again extends a list, and replaces any other value."""
    extends = all(isinstance(one, list | tuple) for one in (values.get(name), value))
    values[name] = [*values[name], *value] if extends else value


def split_flags(
    words: Sequence[str], config: type[Options], settings: type[Options] = Options
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Options and settings from words such as ``--gap 120``. ``--env.name`` always means an option."""
    option_names, setting_names = config.field_names(), settings.field_names()
    options: dict[str, Any] = {}
    chosen: dict[str, Any] = {}
    for flag, text in _pairs(words):
        name = flag.removeprefix("env.")
        if flag in setting_names:
            _add(chosen, name, settings.parse(name, text))
        elif name in option_names:
            _add(options, name, config.parse(name, text))
        elif name != flag:
            _add(options, name, literal(text))
        else:
            raise unknown("option", flag, option_names + setting_names)
    return options, chosen
