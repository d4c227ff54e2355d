"""Turns pictures into vectors, and sentences too if the model knows text."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from demoreel.dataset.annotation.cameras import Pixels
from demoreel.dataset.annotation.embedding.quick import Floats, descriptors
from demoreel.dataset.annotation.pretrained import ModelError, Pretrained
from demoreel.schemas.arguments import whole
from demoreel.schemas.errors import InputError

QUICK = "quick"
MOST_SIDE = 1036
MODELS = {"dinov2": "facebook/dinov2-small", "siglip": "google/siglip-base-patch16-224"}

_FOR_PICTURES, _FOR_TEXT = ("dinov2", "dinov2_with_registers"), ("siglip", "clip")
_SMALL_PHOTO, _SMALL_SIDE, _USUAL_SIDE = 128, 112, 224


@dataclass(frozen=True)
class Embedder:
    """Makes vectors of length 1, with a model or else with the quick descriptor."""

    model: Pretrained | None = None
    side: int = 0  # The side of the square picture that the model sees.
    device: str | None = None

    @classmethod
    def of(
        cls, name: str | os.PathLike[str], side: int | None, photo: int, device: str | None
    ) -> Self:
        """Choose an embedder by name. `photo` is the longer side of the camera's frames."""
        if name == QUICK:
            if side is not None:
                raise InputError("The quick descriptor takes no size. Leave that out.")
            return cls()
        model = Pretrained.named(MODELS.get(name, name) if isinstance(name, str) else name)
        settings = model.settings()
        if (kind := settings.get("model_type")) in _FOR_PICTURES:
            usual = _SMALL_SIDE if photo <= _SMALL_PHOTO else _USUAL_SIDE
            return cls(model, whole("size", usual if side is None else side, 28, MOST_SIDE), device)
        if kind not in _FOR_TEXT:
            raise ModelError(
                f"{model.name} is a {kind} model. Embedding takes DINOv2, SigLIP or CLIP. For any "
                "other, give `annotate` a function of your own."
            )
        own = settings.get("vision_config", {}).get("image_size", _USUAL_SIDE)
        if side not in (None, own):
            raise InputError(f"{model.name} sees pictures of {own} pixels. Leave the size out.")
        return cls(model, own, device)

    @property
    def name(self) -> str:
        return self.model.name if self.model else QUICK

    @property
    def digest(self) -> str:
        return self.model.digest if self.model else "1"  # Raise it when the descriptor changes.

    @property
    def knows_text(self) -> bool:
        return self.model is not None and self.model.settings()["model_type"] in _FOR_TEXT

    def pictures(self, pictures: Sequence[Pixels]) -> Floats:
        if self.model is None:
            return _of_unit_length(descriptors(pictures))
        network = _network(self.model, self.device)
        batch = self.model.pixel_values(pictures, self.side).to(network.device)
        return _pooled(getattr(network, "get_image_features", network), pixel_values=batch)

    def sentence(self, text: str) -> Floats:
        assert self.model
        network = _network(self.model, self.device)
        # SigLIP has only ever seen text that is padded to its full length.
        length = network.config.text_config.max_position_embeddings
        tokens = _tokenizer(self.model)(
            [text], padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        )
        return _pooled(network.get_text_features, input_ids=tokens.input_ids.to(network.device))[0]  # type: ignore[no-any-return]


@lru_cache(maxsize=1)
def _network(model: Pretrained, device: str | None) -> Any:
    return model.network("AutoModel", device)


@lru_cache(maxsize=1)
def _tokenizer(model: Pretrained) -> Any:
    return model.load("AutoTokenizer")


def _pooled(forward: Any, **inputs: Any) -> Floats:
    import torch

    with torch.inference_mode():
        return _of_unit_length(forward(**inputs).pooler_output.cpu().numpy())


def _of_unit_length(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))
