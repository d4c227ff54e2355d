"""Applies the user's transform, with separate random numbers for each sample."""

import inspect
import operator
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import torch

from demoreel.dataset.loading.batches import Batch, BatchIndices
from demoreel.dataset.shuffling import keys_of
from demoreel.schemas.errors import InputError

Transform = Callable[[dict[str, Any], np.random.Generator], Any] | Callable[[dict[str, Any]], Any]


class SeededTransform:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._rng_passing = function, _how_to_pass_rng(function)

    def __call__(self, batch: Batch, indices: list[int], picks: BatchIndices) -> list[Any]:
        if picks.seed is None:
            # torch seeds each worker anew, and moves on in every epoch, whoever samples.
            seeds = torch.randint(2**62, (len(indices),), device="cpu").tolist()
        else:
            seeds = [picks.seed] * len(indices)
        with torch.random.fork_rng(devices=[]):
            return [
                self._apply(dict(batch.sample(at)), keys_of(seed, picks.epoch, index))
                for at, (seed, index) in enumerate(zip(seeds, indices, strict=True))
            ]

    def _apply(self, sample: dict[str, Any], keys: Any) -> Any:
        torch.default_generator.manual_seed(int(keys[0]))
        if self._rng_passing == "second":
            result = self._function(sample, np.random.default_rng(keys[1:3]))
        elif self._rng_passing == "by name":
            result = self._function(sample, rng=np.random.default_rng(keys[1:3]))
        else:
            result = self._function(sample)
        if result is None:
            raise InputError("The transform returned None. It must return the sample.")
        return result


def _how_to_pass_rng(function: Any) -> Literal["second", "by name", None]:
    """Work out how a transform takes `rng`. An optional second argument is not taken for it."""
    # Later releases of Python 3.11 say that these take *args, but each takes one argument.
    if isinstance(function, operator.itemgetter | operator.attrgetter | operator.methodcaller):
        return None
    if callable(function):
        is_module = isinstance(function, torch.nn.Module)
        try:
            signature = inspect.signature(function.forward if is_module else function)
        except ValueError:  # Some built-ins have no signature.
            return None
        if "rng" in signature.parameters and _takes(signature, 1, rng=None):
            return "by name"
        # A decorator's *args hides what it wraps. A module's, as in torchvision, are all data.
        is_open = any(p.kind is p.VAR_POSITIONAL for p in signature.parameters.values())
        if _takes(signature, 1) and (is_module or not is_open):
            return None
        if _takes(signature, 2):
            return "second"
    raise InputError(
        f"transform must be a function of a sample, or of a sample and an rng, not {function!r}."
    )


def _takes(signature: inspect.Signature, count: int, **named: object) -> bool:
    try:
        signature.bind(*[None] * count, **named)
    except TypeError:
        return False
    return True
