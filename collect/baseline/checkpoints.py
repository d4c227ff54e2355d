"""A checkpoint is a safetensors file of weights, with a blueprint in JSON. It holds no code."""

import os
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
import safetensors
import safetensors.torch
import torch
from torch import nn

from demoreel.dataset.storage.disk import replace_durably
from demoreel.schemas.errors import InputError

Kind = Literal["baseline", "inverse"]
Blueprint = TypeVar("Blueprint", bound=msgspec.Struct)
Built = TypeVar("Built", bound=nn.Module)

_FORMAT = 1
_COMMANDS = {"baseline": "demoreel train", "inverse": "demoreel train --inverse"}
_IN_WORDS = {"baseline": "a policy", "inverse": "an inverse model, which labels video"}


def write_checkpoint(
    path: str | os.PathLike[str], kind: Kind, blueprint: msgspec.Struct, network: nn.Module
) -> None:
    """Write the file whole or not at all. The blueprint is all that the network's shape needs."""
    weights = _weights_of(network)
    described = msgspec.structs.asdict(blueprint) | {"checksum": _checksum(weights)}
    facts = {"format": "pt", "demoreel": str(_FORMAT), "kind": kind}
    facts["blueprint"] = msgspec.json.encode(described).decode()
    replace_durably(Path(path).expanduser(), safetensors.torch.save(weights, facts))


def read_checkpoint(
    path: str | os.PathLike[str],
    kind: Kind,
    blueprint: type[Blueprint],
    build: Callable[[Blueprint], Built],
) -> Built:
    """Build a network from the file's blueprint, and give it the file's weights."""
    command = _COMMANDS[kind]
    try:
        described, weights = _read(Path(path).expanduser(), kind)
        with torch.device("meta"):  # This way, it takes no more memory than the file's own weights.
            network = build(msgspec.json.decode(described, type=blueprint))
        network.load_state_dict(weights, assign=True)
    except FileNotFoundError:
        raise InputError(f"There is no checkpoint {path}. `{command}` makes one.") from None
    except (OSError, LookupError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{path} cannot be loaded: {str(error).rstrip('.')}. Give a checkpoint that "
            f"`{command}` wrote. For a model of your own, name a function that loads it, as "
            "MODULE:NAME."
        ) from error
    return network


def checksum_of(network: nn.Module) -> str:
    """Compute a checksum of the network's weights."""
    return _checksum(_weights_of(network))


class _Checked(msgspec.Struct):
    checksum: str  # The checksum of the weights.


def _read(path: Path, kind: Kind) -> tuple[str, dict[str, torch.Tensor]]:
    with safetensors.safe_open(path, "pt") as file:
        facts = file.metadata() or {}
    if facts.get("demoreel") != str(_FORMAT):
        newer = f"its format is {facts.get('demoreel')}, which needs a newer demoreel"
        other = f"it is not {'a baseline' if kind == 'baseline' else 'a model'} of demoreel's"
        raise ValueError(newer if "demoreel" in facts else other)
    if (found := facts.get("kind", "baseline")) != kind:  # The first checkpoints had no kind.
        raise ValueError(f"it is {_IN_WORDS.get(found, 'a newer kind of model')}")
    checked = msgspec.json.decode(facts["blueprint"], type=_Checked)
    weights = safetensors.torch.load(path.read_bytes())
    if _checksum(weights) != checked.checksum:
        raise ValueError("its weights are damaged")
    return facts["blueprint"], weights


def _weights_of(network: nn.Module) -> dict[str, torch.Tensor]:
    return {name: t.cpu().contiguous() for name, t in network.state_dict().items()}


def _checksum(weights: Mapping[str, torch.Tensor]) -> str:
    checksum = 0
    for name in sorted(weights):
        checksum = zlib.crc32(weights[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return f"{checksum:08x}"
