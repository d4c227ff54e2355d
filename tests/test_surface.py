import inspect
import shlex

import click
import pytest

import demoreel
import surface
from demoreel.cli import commands
from machine import PROJECT, python


def is_described(kind):
    """A dataclass that has no docstring is given its signature for one."""
    return kind.__doc__ and not kind.__doc__.startswith(f"{kind.__name__}(")


def test_the_public_surface_is_the_one_that_is_listed():
    """A line that goes or changes breaks someone's program. For a new one, run `make surface`."""
    listed = (PROJECT / "docs/surface.txt").read_text()
    assert surface.listing().splitlines() == listed.splitlines()


def test_every_public_name_has_a_docstring():
    named = dict(surface.exported()) | {kind.__name__: kind for kind in surface.results()}
    classes = {name: kind for name, kind in named.items() if inspect.isclass(kind)}
    lacking = [name for name, kind in classes.items() if not is_described(kind)]
    code = {name: value for name, value in named.items() if inspect.isfunction(value)}
    for name, kind in classes.items():
        code |= {f"{name}.{key}": member for key, member in surface.members(kind).items() if member}
    lacking += [name for name, value in code.items() if not inspect.getdoc(value)]
    assert not lacking, lacking


def test_the_reference_names_every_export():
    page = (PROJECT / "docs/api.md").read_text()
    names = [name.rpartition(".")[2] for name, _ in surface.exported() if "callbacks" not in name]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_every_name_can_be_reached_from_a_bare_import():
    assert all(hasattr(demoreel, name) for name in demoreel.__all__)
    python("import demoreel; demoreel.sim.Backend, demoreel.schemas.Spec, demoreel.collect.Round")


@pytest.mark.parametrize("command", commands.commands.values(), ids=lambda command: command.name)
def test_every_commands_help_has_examples_that_it_accepts(command):
    examples = [line.partition("demoreel ")[2] for line in command.epilog.splitlines()]
    assert any(examples)
    for name, *words in map(shlex.split, filter(None, examples)):
        assert name == command.name
        command.make_context(name, words)
    assert all(option.help for option in command.params if isinstance(option, click.Option))
