"""Lists all that demoreel keeps working: names, signatures, fields, commands and flags.

After adding to it, run `make surface`.
"""

import inspect
import re
import typing
from functools import cached_property
from importlib import import_module
from importlib.metadata import entry_points

import click
import gymnasium as gym

from demoreel.cli import commands
from demoreel.plugins import ADAPTERS
from demoreel.sim.callbacks import Callback

PACKAGES = ["", ".schemas", ".sim", ".sim.callbacks", ".collect"]

_ENV = """reset step render close run_command wait observe save_state restore_state noop_action
    make_expert to_controls to_action state_hash"""
# The other members of these serve demoreel itself.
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
# Those that a constructor sets, and so no class shows.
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
_OPAQUE = {"Rows", "Url", "Box", "Discrete", "MultiDiscrete", "MultiBinary", "Text"}
_NOT_MADE_BY_USERS = {"ActionCodec", "Episode", "FrameCodec", "Spec", "Store"}


def exported():
    for package in PACKAGES:
        module = import_module(f"demoreel{package}")
        yield from ((f"{module.__name__}.{name}", getattr(module, name)) for name in module.__all__)


def results():
    """The classes that functions give, whose members are public though their names are not."""
    named = [value for _, value in exported()]
    found = [point.load() for point in entry_points(group="demoreel.action_codecs")]
    waiting = [*named, *found]
    while waiting:
        for kind in _given_by(waiting.pop()):
            if kind not in (*named, *found):
                found.append(kind)
                waiting.append(kind)
    return sorted(found, key=lambda kind: kind.__name__)


def members(kind):
    """By name: a function or a property, or None for a field."""
    found = {}
    for base in reversed([base for base in kind.__mro__ if _is_ours(base)]):
        found |= dict.fromkeys(inspect.get_annotations(base))
        found |= {name: getattr(kind, name) for name, it in vars(base).items() if _is_code(it)}
    if issubclass(kind, Callback) and kind is not Callback:
        return {}
    names = ONLY[kind.__name__].split() if kind.__name__ in ONLY else found
    own = {name: found[name] for name in names if name[0] != "_" and name not in INTERNAL}
    return own | dict.fromkeys(ATTRIBUTES.get(kind.__name__, "").split())


def listing():
    lines = [line for name, value in exported() for line in _lines(name, value)]
    lines += [line for kind in results() for line in _members(f"<{kind.__name__}>", kind)]
    lines += [f"env {name}" for name, spec in gym.registry.items() if _is_built_in(spec)]
    lines += [f"env {env_id}" for adapter in ADAPTERS for env_id in adapter.env_ids]
    lines += [line for command in commands.commands.values() for line in _command(command)]
    return "\n".join(lines) + "\n"


def _lines(name, value):
    if not inspect.isclass(value):
        return [name + _signature(value) if inspect.isfunction(value) else name]
    bases = [b.__name__ for b in value.__bases__ if issubclass(value, Exception)]
    is_made = not (value.__name__ in _NOT_MADE_BY_USERS or bases or _is_protocol(value))
    head = name + (_signature(value) if is_made else f": {', '.join(bases)}" * bool(bases))
    return [head, *_members(name, value)]


def _members(name, kind):
    return [
        f"{name}.{member}{_signature(value) if callable(value) else ''}"
        for member, value in sorted(members(kind).items())
    ]


def _signature(function):
    signature, nothing = inspect.signature(function), inspect.Parameter.empty
    kept = [
        p.replace(annotation=nothing) for p in signature.parameters.values() if p.name != "self"
    ]
    text = str(signature.replace(parameters=kept, return_annotation=nothing))
    return re.sub(r"<built-in function (\w+)>", r"\1", text)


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
    while hints:
        hints += typing.get_args(hint := hints.pop())
        if inspect.isclass(hint) and _is_ours(hint) and hint.__name__ not in _OPAQUE:
            yield hint


def _is_code(value):
    return inspect.isfunction(value) or isinstance(value, property | cached_property | classmethod)


def _is_ours(kind):
    return kind.__module__.startswith("demoreel")


def _is_built_in(spec):
    return spec.namespace == "demoreel" and ".adapters." not in str(spec.entry_point)


def _is_protocol(kind):
    return typing.Protocol in kind.__bases__


if __name__ == "__main__":
    print(listing(), end="")
