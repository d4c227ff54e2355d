import inspect
import re
import shlex

import click
import pytest

import demoreel
import reference
import surface
from demoreel.cli import commands
from machine import PROJECT, python


def callables():
    """Return all that users call, by name. They write the methods of a Protocol themselves."""
    named = dict(surface.entries())
    protocols = {n for n, it in named.items() if inspect.isclass(it) and surface.is_protocol(it)}
    return {
        name: value
        for name, value in named.items()
        if surface.signature(value) is not None and name.rpartition(".")[0] not in protocols
    }


def faults_in_docstring(value):
    arguments = set(surface.signature(value).parameters)
    described, examples = set(reference.described(value, "parameters")), reference.examples(value)
    if lacking := arguments - described:
        yield f"Args lacks {', '.join(sorted(lacking))}"
    # A function with ** may describe the arguments that it passes on.
    if (unknown := described - arguments) and "**" not in str(surface.signature(value)):
        yield f"Args has the unknown {', '.join(sorted(unknown))}"
    if arguments and not examples:
        yield "there is no Example"
    for example in examples:
        try:
            compile(example, "Example", "exec")
        except SyntaxError as error:
            yield f"the Example does not compile: {error}"


def test_the_public_surface_is_the_one_that_is_listed():
    """A line that goes or changes breaks someone's program. For a new line, `make reference`."""
    listed = (PROJECT / "docs/surface.txt").read_text()
    assert surface.listing().splitlines() == listed.splitlines()


def test_the_reference_is_up_to_date():
    committed = {page.name: page.read_text() for page in reference.FOLDER.glob("*.md")}
    pages = reference.pages()
    stale = [name for name in pages | committed if pages.get(name) != committed.get(name)]
    assert not stale, "Run `make reference`."


def test_the_surface_lists_only_what_the_docs_show():
    generated = "".join(page.read_text() for page in reference.FOLDER.glob("*.md"))
    for line in (PROJECT / "docs/surface.txt").read_text().splitlines():
        if line.startswith("env "):
            assert line.removeprefix("env ") in surface.handwritten()
        elif line.startswith("demoreel "):
            _, command, *rest = line.split()
            section = generated.split(f"### `demoreel {command}`\n")[1].split("\n#")[0]
            assert all(word in section for word in rest[:1]), line
        else:
            name = re.match(r"[\w<>.]+", line)[0].rpartition(".")[2]
            assert re.search(rf"[`.]{name}`", generated), line


def test_every_public_name_has_a_docstring():
    named = {n: it for n, it in surface.entries() if inspect.isclass(it) or surface.is_code(it)}
    assert [name for name, value in named.items() if not surface.docstring(value)] == []


def test_every_docstring_describes_each_argument_and_has_an_example():
    faults = [
        f"{name}: {fault}"
        for name, value in callables().items()
        for fault in faults_in_docstring(value)
    ]
    assert not faults, "\n".join(faults)


def test_the_overview_names_every_export():
    page = (PROJECT / "docs/api.md").read_text()
    names = [name.rpartition(".")[2] for name, _ in surface.exported() if "callbacks" not in name]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_every_name_can_be_reached_from_a_bare_import():
    assert all(hasattr(demoreel, name) for name in demoreel.__all__)
    python("import demoreel; demoreel.sim.callbacks, demoreel.schemas.Spec, demoreel.collect.Round")


@pytest.mark.parametrize("command", commands.commands.values(), ids=lambda command: command.name)
def test_every_commands_help_has_examples_that_it_accepts(command):
    examples = [line.partition("demoreel ")[2] for line in command.epilog.splitlines()]
    assert any(examples)
    for name, *words in map(shlex.split, filter(None, examples)):
        assert name == command.name
        command.make_context(name, words)
    assert all(option.help for option in command.params if isinstance(option, click.Option))
