"""Pretrained models, from Hugging Face or from a folder. Only weights are read, and no code."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image
from tqdm.auto import tqdm

from demoreel.dataset.annotation.cameras import Pixels
from demoreel.schemas.errors import DemoreelError, InputError, some_of

_FILES = ("*.json", "*.model", "*.safetensors", "*.txt")
_SAMPLED_BYTES = 2**20
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


class ModelError(InputError):
    """A pretrained model is missing, cannot be reached, or is of the wrong kind."""


class _Bar(tqdm):  # type: ignore[type-arg]
    """A download bar that appears after a delay, so that a cached model shows no bar."""

    def __init__(self, *work: Any, name: str = "", **options: Any) -> None:
        options.update(delay=1, leave=False, disable=None)
        super().__init__(*work, **options)


@dataclass(frozen=True)
class Pretrained:
    name: str  # A name on the Hub, or the absolute path of a folder.

    @classmethod
    def named(cls, name: str | os.PathLike[str]) -> Self:
        if not isinstance(name, str | os.PathLike):
            raise InputError(f"A model is a name on Hugging Face, or a folder, not {name!r}.")
        place = Path(os.path.expanduser(name))  # noqa: PTH111  (never raises)
        is_path = place.exists() or not isinstance(name, str) or name.startswith((".", "/", "~"))
        return cls(str(place.resolve()) if is_path else str(name))

    @cached_property
    def folder(self) -> Path:
        """The folder that has the model's files, which are downloaded if necessary."""
        if not find_spec("transformers"):
            raise ModelError(
                f"The model {self.name} needs the package transformers. Install it with: "
                "pip install 'demoreel[models]'"
            )
        folder = Path(self.name) if Path(self.name).is_absolute() else self._downloaded()
        if not ((folder / "config.json").is_file() and any(folder.glob("*.safetensors"))):
            raise ModelError(
                f"There is no model in {self.name}. Give a folder with config.json and "
                "model.safetensors, as `save_pretrained` writes them, or a name on Hugging Face."
            )
        return folder

    @cached_property
    def digest(self) -> str:
        """A hash of a sample of the weights, which tells apart two models of the same name."""
        digest = hashlib.sha256()
        for path in sorted(self.folder.glob("*.safetensors")):
            with self._explained(), path.open("rb") as file:
                for share in (0, 0.3, 0.6, 0.9):
                    file.seek(int(share * path.stat().st_size))
                    digest.update(file.read(_SAMPLED_BYTES))
        return digest.hexdigest()[:16]

    def __reduce__(self) -> tuple[Any, ...]:
        return Pretrained, (self.name,)  # A worker on another machine has a cache of its own.

    def settings(self, file: str = "config.json") -> dict[str, Any]:
        path = self.folder / file
        with self._explained():
            return dict(json.loads(path.read_bytes())) if path.exists() else {}

    def load(self, kind: str, **options: Any) -> Any:
        """Call `from_pretrained` on the transformers class whose name is `kind`."""
        folder = self.folder
        with self._explained(), _quiet() as transformers:
            own = getattr(transformers, kind)
            return own.from_pretrained(folder, trust_remote_code=False, **options)

    def network(self, kind: str, device: str | None, **options: Any) -> Any:
        """Load the network onto `device`, which is by default a GPU if there is one."""
        import torch

        from demoreel.schemas.devices import device_for

        place, options = device_for(device), options | {"output_loading_info": True}
        loaded, report = self.load(kind, use_safetensors=True, dtype=torch.float32, **options)
        if missing := sorted(report["missing_keys"]):  # Missing weights would stay random.
            raise ModelError(f"{self.name} lacks the weights {some_of(missing)}. Choose another.")
        return loaded.to(place).eval()

    def pixel_values(self, pictures: Sequence[Pixels], side: int) -> Any:
        """Make a batch for the model. Pictures are stretched to a square, and never cropped."""
        import torch

        squares = [
            Image.fromarray(picture).resize((side, side), Image.Resampling.BICUBIC)
            for picture in pictures
        ]
        mean, deviation = self._colours
        batch = (np.array(squares, np.float32) / 255 - mean) / deviation
        return torch.from_numpy(batch).permute(0, 3, 1, 2)

    @cached_property
    def _colours(self) -> list[Any]:
        own = _IMAGENET | self.settings("preprocessor_config.json")
        return [np.array(own[key], np.float32) for key in _IMAGENET]

    def _downloaded(self) -> Path:
        from huggingface_hub import snapshot_download

        try:
            return Path(snapshot_download(self.name, allow_patterns=list(_FILES), tqdm_class=_Bar))
        except Exception as error:
            raise ModelError(
                f"The model {self.name} is not a folder, and cannot be fetched from Hugging Face "
                f"({_first_line(error)}). Check the name and the connection, or download it "
                "elsewhere and give its folder."
            ) from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DemoreelError:
            raise
        except Exception as error:
            raise ModelError(
                f"The model {self.name} cannot be loaded ({_first_line(error)}). Download it "
                "again, or choose another."
            ) from error


@contextmanager
def _quiet() -> Iterator[Any]:
    """Silence transformers while it loads, since its output would break into our progress bar."""
    import transformers

    logging = transformers.utils.logging
    had_bars, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield transformers
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].split(". ")[0].rstrip(".")
