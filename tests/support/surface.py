"""Lists all that demoreel keeps working: names, signatures, fields, commands and flags.

A member of a class is listed only if the docs show it. After a change, run `make reference`.
"""

import inspect
import re
import typing
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import FunctionType, MethodType

import click
import gymnasium as gym

from demoreel.cli import commands
from demoreel.plugins import ADAPTERS
from demoreel.sim.callbacks import Callback

PROJECT = Path(__file__).parents[2]
PACKAGES = ["", ".schemas", ".sim", ".sim.callbacks", ".collect"]

_ENV = """reset step render close run_command wait observe save_state restore_state noop_action
    make_expert to_controls to_action state_hash"""
# These classes have no other public members, even if a page uses the same word for something else.
ONLY = {
    "Adapter": "name module env_ids classes needs install",
    "Baseline": "save reset",
    "Callback": """attach before_reset after_reset before_step after_step before_render after_render
        before_close after_close""",
    "Column": "name type shape per_observation role names holds",
    "DiamondEnv": _ENV,
    "FrameCodec": "name quality group columns",
    "GameWindow": "announce",
    "Layer": "steps",
    "MineStudioCallback": "",
    "PlayPage": "announce close",
    "Spec": "observation_space action_space controls action_codecs frames action_names env_action",
    "StepWeights": "source round before_takeover after_takeover takeover_steps",
    "SurvivalEnv": _ENV,
    "Version": "number time operation summary episodes",
    "WoodEnv": "",
}
INTERNAL = {"rows_of", "transitions", "decode_one", "encode_one", "reach", "sampler"}
INTERNAL |= {"body_in", "finest_codec", "space_codec", "keeps_actions", "takes", "sparse_columns"}
INTERNAL |= {"control_scheme"}
# A constructor sets these attributes, so they cannot be found on the class.
ATTRIBUTES = {
    "Baseline": "policy_id uncertainty",
    "BridgeError": "code",
    "DiamondEnv": "backend action_names item_names",
    "PlayPage": "url",
    "ReviewPage": "url",
    "Store": "path version spec",
    "SurvivalEnv": "backend",
    "WindowDataset": "stores spec",
}
_OPAQUE = {"RowSource", "Url", "Box", "Discrete", "MultiDiscrete", "MultiBinary", "Text"}
_NOT_MADE_BY_USERS = {"ActionCodec", "Column", "Episode", "FrameCodec", "Layer", "Spec", "Store"}
_NOT_MADE_BY_USERS |= {"Comparison", "Evaluation", "Proof", "Round"}


def exported():
    for package in PACKAGES:
        module = import_module(f"demoreel{package}")
        yield from ((f"{module.__name__}.{name}", getattr(module, name)) for name in module.__all__)


@cache
def results():
    """Return the classes that functions give. Their members are public, but not their names."""
    bases = {
        base for _, value in exported() if inspect.isclass(value) for base in value.__mro__[1:]
    }
    return [kind for kind in _reachable() if kind not in bases and members(kind)]


@cache
def members(kind):
    """Map the name of each public member to its function or property, or to None for a field.

    The map leaves out what a constructor's signature or a public base class already shows.
    """
    found = _candidates(kind)
    if is_protocol(kind) or kind is Callback:
        return found
    shown = shown_words() | _words_in_docstrings_of(kind)
    arguments = inspect.signature(kind).parameters if is_made_by_users(kind) else {}
    inherited = _candidates(base) if (base := public_base(kind)) else {}
    return {
        name: value
        for name, value in found.items()
        if name in shown
        and not (value is None and name in arguments and name not in _set_by_constructor(kind))
        and not (name in inherited and signature(inherited[name]) == signature(value))
    }


def entries():
    """Yield the name and the value of each export and result, and then of each of its members."""
    for name, value in [*exported(), *((f"<{kind.__name__}>", kind) for kind in results())]:
        yield name, value
        if inspect.isclass(value):
            yield from ((f"{name}.{key}", it) for key, it in sorted(members(value).items()))


def listing():
    lines = [name + _suffix(value) for name, value in entries() if not name.endswith(">")]
    env_ids = [name for name, spec in gym.registry.items() if _is_built_in(spec)]
    env_ids += [env_id for adapter in ADAPTERS for env_id in adapter.env_ids]
    lines += [f"env {name}" for name in env_ids if name.strip("*") and name in handwritten()]
    lines += [line for command in commands.commands.values() for line in _command(command)]
    return "\n".join(lines) + "\n"


@cache
def handwritten():
    """Return the text of the guides, the tutorials and the examples."""
    patterns = ["README.md", "docs/*.md", "docs/tutorials/*.md", "examples/*.*"]
    return "\n".join(file.read_text() for each in patterns for file in sorted(PROJECT.glob(each)))


@cache
def shown_words():
    """Return each word that a page, an example or an export's docstring writes as code."""
    return _code_words("\n".join([handwritten(), *(docstring(value) for _, value in exported())]))


def docstring(value):
    """Return the docstring that demoreel wrote for a value, or an empty string."""
    if inspect.isclass(value):
        own = vars(value).get("__doc__") or ""
        # A dataclass that has no docstring is given its signature as its docstring.
        texts = ["" if own.startswith(f"{value.__name__}(") else own]
        texts += [value.__init__.__doc__] if "__init__" in vars(value) else []
        texts = [text for text in texts if text and not text.startswith("Initialize self")]
        return "\n\n".join(map(inspect.cleandoc, texts))
    return (inspect.getdoc(value) or "") if is_code(value) else ""


def public_base(kind):
    named = [value for _, value in exported()]
    return next((base for base in kind.__mro__[1:] if base in named), None)


def is_made_by_users(kind):
    is_exported = any(kind is value for _, value in exported())
    is_given = kind.__name__ in _NOT_MADE_BY_USERS or issubclass(kind, Exception)
    return is_exported and not (is_given or is_protocol(kind))


def is_code(value):
    kinds = FunctionType | MethodType | property | cached_property | classmethod
    return isinstance(value, kinds)


def is_protocol(kind):
    return typing.Protocol in kind.__bases__


def signature(value):
    """Return the signature with which users call a value, without types. None if they do not."""
    if not (is_made_by_users(value) if inspect.isclass(value) else inspect.isroutine(value)):
        return None
    if isinstance(value, cached_property):
        return None
    whole, nothing = inspect.signature(value), inspect.Parameter.empty
    kept = [p.replace(annotation=nothing) for p in whole.parameters.values() if p.name != "self"]
    return whole.replace(parameters=kept, return_annotation=nothing)


def as_text(part):
    """Return a signature, a parameter or a default as it would be typed."""
    return re.sub(r"<built-in function (\w+)>", r"\1", str(part))


def classes_in(hints):
    """Yield demoreel's classes in type hints, at any depth."""
    hints = list(hints)
    while hints:
        hints += typing.get_args(hint := hints.pop())
        if inspect.isclass(hint) and _is_ours(hint) and hint.__name__ not in _OPAQUE:
            yield hint


def _code_words(text):
    quoted = " ".join(re.findall(r"`([^`\n]+)`", text))
    return {*re.findall(r"\w+", quoted), *re.findall(r"[\w)\]]\.(\w+)", text)}


def _words_in_docstrings_of(kind):
    """Return the words that a class's docstring, or a base's, writes as code or describes."""
    text = "\n".join(docstring(base) for base in kind.__mro__ if _is_ours(base))
    return _code_words(text) | set(re.findall(r"^ +(\w+):", text, re.MULTILINE))


def _suffix(value):
    if inspect.isclass(value) and issubclass(value, Exception):
        return ": " + ", ".join(base.__name__ for base in value.__bases__)
    return as_text(signature(value) or "")


def _reachable():
    named = [value for _, value in exported()]
    found = [point.load() for point in entry_points(group="demoreel.action_codecs")]
    waiting = [*named, *found]
    while waiting:
        for kind in _given_by(waiting.pop()):
            if kind not in (*named, *found):
                found.append(kind)
                waiting.append(kind)
    return sorted(found, key=lambda kind: kind.__name__)


def _candidates(kind):
    if issubclass(kind, Callback) and kind is not Callback:
        return {}
    found = {}
    for base in reversed([base for base in kind.__mro__ if _is_ours(base)]):
        found |= dict.fromkeys(inspect.get_annotations(base))
        found |= {name: getattr(kind, name) for name, it in vars(base).items() if is_code(it)}
    names = ONLY[kind.__name__].split() if kind.__name__ in ONLY else found
    own = {name: found[name] for name in names if name[0] != "_" and name not in INTERNAL}
    return own | dict.fromkeys(_set_by_constructor(kind))


def _set_by_constructor(kind):
    return ATTRIBUTES.get(kind.__name__, "").split()


def _command(command):
    context = click.Context(command)
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    usage = ["demoreel", command.name, *(p.make_metavar(context) for p in arguments)]
    options = [p for p in command.params if isinstance(p, click.Option)]
    return [" ".join(usage), *sorted(f"demoreel {command.name} {_option(p)}" for p in options)]


def _option(option):
    if option.is_flag:
        return option.opts[0]
    value = "|".join(getattr(option.type, "choices", ["VALUE"])) + "..." * option.multiple
    default = f" = {option.default}" if isinstance(option.default, str | int | float) else ""
    return f"{option.opts[0]} {value}{default}{' (required)' * option.required}"


def _given_by(value):
    if inspect.isfunction(value):
        hints = [inspect.signature(value).return_annotation]
    elif inspect.isclass(value) and value.__name__ not in ONLY:
        hints = list(inspect.get_annotations(value).values())
        hints += [
            inspect.signature(m).return_annotation for m in members(value).values() if callable(m)
        ]
    else:
        hints = []
    return classes_in(hints)


def _is_ours(kind):
    return kind.__module__.startswith("demoreel")


def _is_built_in(spec):
    return spec.namespace == "demoreel" and ".adapters." not in str(spec.entry_point)
