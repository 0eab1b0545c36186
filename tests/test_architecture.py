"""Who may import whom. Imports inside functions, and those only for type checking, count too."""

import ast
import graphlib

import pytest

from pentathlon.registry import GAMES, PROBLEMS
from tests.support import ROOT

MAY_IMPORT = {"core": [], "envs": [], "trainers": ["envs"], "scripts": ["envs", "trainers"]}
FILES = {
    ".".join(("pentathlon", *path.relative_to(ROOT).with_suffix("").parts))
    .replace(".core", "", top == "core")
    .removesuffix(".__init__"): path
    for top in MAY_IMPORT
    for path in (ROOT / top).rglob("*.py")
}
OURS = {name: entry for name, entry in (PROBLEMS | GAMES).items() if str(entry).startswith("pentathlon.envs.")}
PROBLEM_PACKAGES = {".".join(entry.split(".")[:3]) for entry in OURS.values()}
MADE_FOR_A_PROBLEM = {
    "pentathlon.trainers.proof": ["flappy"],
    "pentathlon.trainers.contest": ["contest"],
    "pentathlon.trainers.colearning": ["load_balancing"],
    "pentathlon.scripts.fit_synthetic": ["churn"],
    "pentathlon.scripts.bench.studies": None,  # They compare, so they may import any.
}


def is_within(module, package):
    return f"{module}.".startswith(f"{package}.")


def imports_of(module):
    names = set()
    for node in ast.walk(ast.parse(FILES[module].read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            names |= {full if (full := f"{node.module}.{one.name}") in FILES else node.module for one in node.names}
    return names


def test_there_is_no_import_circle():
    graph = {module: imports_of(module) & FILES.keys() for module in FILES}
    assert graph["pentathlon.trainers.common.base"]
    graphlib.TopologicalSorter(graph).prepare()


def test_there_is_no_circle_between_folders_either():
    graph = {}
    for module, path in FILES.items():
        if path.name != "__init__.py":  # A package's front page gathers names from its folders.
            folders = {
                FILES[name].parent for name in imports_of(module) & FILES.keys() if FILES[name].stem != "__init__"
            }
            graph.setdefault(path.parent, set()).update(
                one for one in folders if not path.is_relative_to(one) and not one.is_relative_to(path.parent)
            )
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_each_layer_imports_only_those_below_it(layer):
    imported = {
        name for module, path in FILES.items() if path.is_relative_to(ROOT / layer) for name in imports_of(module)
    }
    assert {name for name in imported if name.partition(".")[0] in MAY_IMPORT} == set()
    assert {FILES[name].relative_to(ROOT).parts[0] for name in imported & FILES.keys()} <= {
        "core",
        layer,
        *MAY_IMPORT[layer],
    }


def test_generic_code_imports_nothing_that_is_made_for_one_problem():
    particular = {*PROBLEM_PACKAGES, *MADE_FOR_A_PROBLEM}
    found = []
    for module in FILES:
        home = next((package for package in particular if is_within(module, package)), None)
        if (problems := MADE_FOR_A_PROBLEM.get(home, ())) is None:
            continue
        allowed = {home, *(f"pentathlon.envs.{name}" for name in problems)}
        found += [
            (module, name)
            for name in imports_of(module)
            for package in particular - allowed
            if is_within(name, package)
        ]
    assert found == []
