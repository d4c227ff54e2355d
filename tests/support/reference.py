"""Writes docs/reference/ from the docstrings and the commands' help, and docs/surface.txt too.

`make reference` runs it.
"""

import dataclasses
import inspect
import re
import textwrap
import typing
from functools import cache

import click
import griffe
import msgspec

import surface
from demoreel import cli

FOLDER = surface.PROJECT / "docs/reference"
NOTICE = "<!-- `make reference` writes this page from the source. Do not edit it. -->"

# The title of each page of `demoreel`'s own names, and those names in their order on the page.
JOBS = {
    "recording.md": (
        "Writing and recording",
        """Writer collect_episodes Recorder VectorRecorder Decision make_env PlayPage GameWindow
        MineStudioCallback Controls action_codec frame_codec""",
    ),
    "loading.md": (
        "Reading and loading",
        """open Store Episode WindowDataset WindowSampler StreamSampler StepWeights Normalizer
        Goal""",
    ),
    "learning.md": (
        "Training and evaluating",
        "evaluate ChunkPolicy run_dagger train_baseline load_policy prove",
    ),
    "labelling.md": (
        "Labelling video",
        "train_inverse load_inverse evaluate_inverse label_actions OwnInverse",
    ),
    "checking.md": (
        "Checking and replaying",
        "check recover repair audit replay_episodes replay_actions render branch relabel",
    ),
    "curating.md": (
        "Curating and annotating",
        """Curator history ReviewPage write_video annotate score embed search track_objects compact
        find_garbage""",
    ),
    "exchanging.md": (
        "Importing and exporting",
        "import_episodes export_episodes push merge convert",
    ),
    "errors.md": ("Errors", "DemoreelError InputError StoreError DamageError RolloutError"),
}
PACKAGES = {
    "demoreel.schemas": ("schemas.md", "Extending: demoreel.schemas"),
    "demoreel.sim": ("sim.md", "Envs: demoreel.sim"),
    "demoreel.sim.callbacks": ("callbacks.md", "Callbacks: demoreel.sim.callbacks"),
    "demoreel.collect": ("results.md", "Results"),
}
RESULTS = """Functions return these objects. Only the names that begin with `demoreel.` can be
imported. The other classes are public by their members alone."""


def pages():
    """Map the name of each file of the reference to its text."""
    bodies = {
        file: [f"# {title}", *([RESULTS] * (file == "results.md"))]
        + [block for name, value in named for block in _entry(name, value)]
        for file, (title, named) in _contents().items()
    }
    bodies |= {"commands.md": list(_commands()), "index.md": list(_index())}
    return {
        file: "\n\n".join([title, NOTICE, *filter(None, body)]) + "\n"
        for file, (title, *body) in bodies.items()
    }


def sections(value):
    """Parse a value's docstring."""
    return griffe.Docstring(surface.docstring(value)).parse("google", warnings=False)


def described(value, kind):
    """Map each name in a docstring's `Args:` or `Attributes:` section to its description."""
    items = [item for part in sections(value) if part.kind.value == kind for item in part.value]
    return {name: item.description for item in items for name in _names(item)}


def examples(value):
    return [part.value.description for part in sections(value) if _is_example(part)]


def _names(item):
    """One entry may describe several names, as in `workers, cluster: ...`."""
    return [name.strip("* ") for name in item.name.split(",")]


def _is_example(section):
    return section.kind.value == "admonition" and section.value.kind == "example"


@cache
def _contents():
    """Map each file to its title and to the names and values that it describes."""
    left, contents = dict(surface.exported()), {}
    for file, (title, names) in JOBS.items():
        names = [f"demoreel.{name}" for name in names.split()]
        contents[file] = title, [(name, left.pop(name)) for name in names]
    for package, (file, title) in PACKAGES.items():
        names = [name for name in left if name.rpartition(".")[0] == package]
        contents[file] = title, [(name, left.pop(name)) for name in names]
    assert not left, f"Add {', '.join(left)} to JOBS in {__file__}."
    contents["results.md"][1].extend((kind.__name__, kind) for kind in surface.results())
    return contents


def _index():
    yield "# All names"
    yield "These are all the public names in Python. See also [the commands](commands.md)."
    for file, (title, named) in _contents().items():
        yield f"## [{title}]({file})"
        summaries = (surface.docstring(value).partition("\n\n")[0] for _, value in named)
        rows = [(_link(value), text) for (_, value), text in zip(named, summaries, strict=True)]
        yield _table(("Name", "Summary"), rows)


def _link(value):
    for file, (_, named) in _contents().items():
        for name in (name.rpartition(".")[2] for name, each in named if each is value):
            return f"[`{name}`]({file}#{name.lower()})"
    return None


def _entry(name, value):
    short = name.rpartition(".")[2]
    yield f"## `{short}`"
    yield from _description(name, value)
    if isinstance(value, tuple):
        yield _code(_call(f"{name} = ", map(repr, value)))
    elif typing.get_origin(value):
        yield _code(f"{name} = " + re.sub(r"[\w.]+\.", "", repr(value)))
    if not inspect.isclass(value):
        return
    if base := surface.public_base(value):
        yield f"It is a kind of {_link(base)}."
    if surface.is_made_by_users(value) and _is_record(value):
        yield "Each argument is an attribute too."
    members = surface.members(value)
    methods = {key: it for key, it in members.items() if surface.signature(it) is not None}
    yield from _attributes(value, {key: it for key, it in members.items() if key not in methods})
    for key, method in methods.items():
        yield f"### `{short}.{key}`"
        yield from _description(key, method)


def _is_record(kind):
    return dataclasses.is_dataclass(kind) or issubclass(kind, tuple | msgspec.Struct)


def _description(name, value):
    if (signature := surface.signature(value)) is not None:
        yield _code(_call(name, _parameters(signature)))
    elif inspect.isclass(value) and name.startswith("demoreel."):
        yield _code(f"class {name}" + "(Protocol)" * surface.is_protocol(value))
    for section in sections(value):
        yield from _section(section, signature)
    if inspect.isroutine(value):
        kinds = surface.classes_in([inspect.signature(value).return_annotation])
        if links := sorted({*filter(None, map(_link, kinds))}):
            yield f"For the result, see {' and '.join(links)}."


def _section(section, signature):
    match section.kind.value:
        case "text":
            yield section.value
        case "parameters":
            rows = [(_arguments(item, signature), item.description) for item in section.value]
            yield _table(("Argument", "Meaning"), rows)
        case "admonition":
            text = section.value.description
            yield f"**{section.title}**"
            yield _code(text) if _is_example(section) else text
        case "returns" | "yields" as kind:
            yield f"**{kind.title()}:** " + " ".join(map(_whole_item, section.value))
        case "raises":
            rows = [(f"`{item.annotation}`", item.description) for item in section.value]
            yield _table(("Raises", "When"), rows)
        case kind:
            assert kind == "attributes", f"The reference cannot show a section of {kind}."


def _whole_item(item):
    """Rejoin a sentence whose first word griffe took for a name, because a colon followed it."""
    return f"{item.name}: {item.description}" if item.name else item.description


def _arguments(item, signature):
    parameters = signature.parameters if signature else {}
    stars = {name: re.match(r"\**", str(each))[0] for name, each in parameters.items()}
    return ", ".join(f"`{stars.get(name, '')}{name}`" for name in _names(item))


def _attributes(kind, members):
    written = {}
    for base in reversed(kind.__mro__):
        written |= described(base, "attributes") if base.__module__.startswith("demoreel") else {}
    if not surface.is_made_by_users(kind):
        written = described(kind, "parameters") | written
    texts = {name: surface.docstring(it) or written.get(name) for name, it in members.items()}
    texts |= {name: text for name, text in described(kind, "attributes").items() if text}
    if rows := [(f"`{name}`", text) for name, text in texts.items() if text]:
        yield _table(("Attribute", "Meaning"), rows)
    if bare := [f"`{name}`" for name, text in texts.items() if not text]:
        yield textwrap.fill(
            f"{'Other attributes' if rows else 'Attributes'}: {', '.join(bare)}.", 100
        )


def _parameters(signature):
    """Return a signature's parameters as text, with the `/` and `*` between them."""
    bare = [p.replace(default=p.empty) for p in signature.parameters.values()]
    names = filter(None, str(signature.replace(parameters=bare))[1:-1].split(", "))
    return [surface.as_text(signature.parameters.get(name, name)) for name in names]


def _call(name, parts):
    """Write a call on as few lines as fit the site's column."""
    parts = [part.replace(" ", "\0") for part in parts]
    text = f"{name}({', '.join(parts)})"
    if len(text) > 80:
        indents = {"initial_indent": "    ", "subsequent_indent": "    "}
        lines = textwrap.fill(", ".join(parts), 80, **indents, break_on_hyphens=False)
        text = f"{name}(\n{lines}\n)"
    return text.replace("\0", " ")


def _commands():
    yield "# Commands"
    yield "`demoreel COMMAND --help` prints the same text as this page."
    yield _help(cli.commands)
    for title, commands in cli._SECTIONS.items():
        yield f"## {title}"
        for command in commands:
            yield from _command(command)


def _command(command):
    context = click.Context(command)
    yield f"### `demoreel {command.name}`"
    yield _code(
        " ".join(["demoreel", command.name, *command.collect_usage_pieces(context)]), "text"
    )
    yield _help(command)
    options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
    yield _table(("Option", "Meaning"), [_option(option, context) for option in options])
    lines = [line.partition("demoreel ")[2] for line in command.epilog.splitlines()]
    yield _code("\n".join(f"demoreel {line}" for line in lines if line), "sh")


def _help(command):
    return inspect.cleandoc(command.help).replace("\b\n", "")


def _option(option, context):
    usage = " / ".join([*option.opts, *option.secondary_opts])
    text = option.help.replace("  [default: ", " [default: ")
    if not option.is_flag:
        # A table's cell cannot hold a bar inside code in a way that all renderers agree on.
        choices = option.make_metavar(context).strip("[]").removesuffix(" RANGE").split("|")
        usage += f" {choices[0]}" if len(choices) == 1 else " VALUE"
        text += f" Values: {', '.join(f'`{each}`' for each in choices)}." * (len(choices) > 1)
        if option.show_default and isinstance(option.default, str | int | float):
            text += f" [default: {option.default}]"
    text = re.sub(r"\[default: (.*)\]", r"Default: \1.", text)
    return f"`{usage}`", text + " Required." * option.required


def _table(head, rows):
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *cells]]
    return "\n".join(lines) if rows else ""


def _code(text, language="python"):
    return f"```{language}\n{text}\n```"


if __name__ == "__main__":
    written = pages()
    FOLDER.mkdir(exist_ok=True)
    for stale in FOLDER.glob("*.md"):
        stale.unlink()
    for name, text in written.items():
        (FOLDER / name).write_text(text)
    (FOLDER.parent / "surface.txt").write_text(surface.listing())
