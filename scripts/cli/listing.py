"""`pentathlon list`."""

import dataclasses
import inspect

from rich.console import Console
from rich.table import Table

from pentathlon.options import LogRange, Options, unknown
from pentathlon.registry import GAMES, PROBLEMS, TRAINERS, load_plugins, resolve
from pentathlon.scripts.experiments.flags import config_of
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.id_defaults import defaults_for
from pentathlon.trainers.common.settings import default_settings, presets_of


def _print(title: str, columns: list[str], rows: list[list[str]]) -> None:
    table = Table(*columns, title=title, title_justify="left", title_style="bold", box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    table.columns[0].no_wrap = True
    Console(markup=False, highlight=False).print(table, "")


def _print_options(title: str, kind: type[Options], values: dict[str, object]) -> None:
    rows = [
        [f"--{field.name.replace('_', '-')}", str(values.get(field.name, field.default)), field.metadata["help"]]
        for field in dataclasses.fields(kind)
    ]
    _print(title, ["flag", "default", "meaning"], rows)


def list_all() -> None:
    load_plugins()
    rows = [
        [
            env_id,
            "PettingZoo" if env_id in GAMES else "Gymnasium",
            defaults_for(env_id).algo,
            (inspect.getdoc(resolve(entry)) or "").partition("\n")[0],
        ]
        for env_id, entry in (PROBLEMS | GAMES).items()
    ]
    _print("Environments", ["id", "interface", "default --algo", "problem"], rows)
    print(f"Algorithms: {', '.join(TRAINERS)}\nFor options and settings: pentathlon list ID [--algo NAME]")


def list_one(env_id: str, algo: str | None) -> None:
    if env_id not in PROBLEMS | GAMES:
        raise unknown("id", env_id, PROBLEMS | GAMES)
    _print_options(f"Options of {env_id}", config_of(env_id), defaults_for(env_id).options)
    trainer = trainer_class(algo or defaults_for(env_id).algo)
    settings = trainer.Settings.merge_defaults(default_settings(trainer, env_id), {})
    _print_options(f"Settings of {trainer.__name__}", trainer.Settings, vars(settings))
    if presets := presets_of(trainer, env_id):
        print(f"Presets for --preset: {', '.join(presets)}")
    for name, values in trainer.Settings.fields_with("search").items():
        if name in settings.unused():
            continue
        tried = "{:g} to {:g}".format(*values) if isinstance(values, LogRange) else ", ".join(map(str, values))
        print(f"`tune` tries --{name.replace('_', '-')}: {tried}")
