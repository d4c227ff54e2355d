"""Chooses the device on which a model runs."""

import torch

from demoreel.schemas.errors import InputError


def device_for(name: str | None) -> torch.device:
    """Return the named device. The default is a GPU if there is one."""
    if name is None:
        has_mps = torch.backends.mps.is_available()
        name = "cuda" if torch.cuda.is_available() else "mps" if has_mps else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"The device {name!r} cannot be used: {cause}. Try 'cpu'.") from None
