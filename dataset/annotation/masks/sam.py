"""SAM 2, which outlines an object that has been clicked, and follows it through later frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import interpolate

from demoreel.dataset.annotation.cameras import Pixels
from demoreel.dataset.annotation.pretrained import Pretrained
from demoreel.schemas.clicks import Spots

Mask = NDArray[np.bool_]

_REMEMBERED = 16  # The model looks back this many frames, and also at the first frame.


@dataclass(frozen=True)
class Tracker:
    model: Pretrained
    side: int  # The side of the square picture that the model sees.
    device: str | None = None

    def masks(
        self, frames: Iterable[Pixels], points: Spots, outline: Mask | None = None
    ) -> Iterator[Mask]:
        """Yield the object's mask in each frame. The points or outline are for the first frame."""
        network = _network(self)
        from transformers import Sam2VideoInferenceSession

        places = dict.fromkeys(("inference_device", "inference_state_device"), network.device)
        session = Sam2VideoInferenceSession(**places, dtype=torch.float32)
        self._prompt(session, points, outline)
        for at, frame in enumerate(frames):
            with torch.inference_mode():
                pixels = self.model.pixel_values([frame], self.side)[0]
                logits = network(session, frame_idx=at, frame=pixels).pred_masks
                found = interpolate(logits, frame.shape[:2], mode="bilinear", antialias=True)
            # A session keeps every frame, and so would outgrow the memory on a long stretch.
            session.processed_frames.pop(at)
            session.output_dict_per_obj[0]["non_cond_frame_outputs"].pop(at - _REMEMBERED, None)
            yield (found[0, 0] > 0).cpu().numpy()

    def _prompt(self, session: Any, points: Spots, outline: Mask | None) -> None:
        """Add the prompt as transformers' processor would. That processor needs torchvision."""
        index, session.obj_with_new_inputs = session.obj_id_to_idx(1), [1]
        if outline is not None:
            given = torch.tensor(outline, dtype=torch.float32)[None, None]
            square = interpolate(given, (self.side, self.side), mode="bilinear") > 0.5
            session.add_mask_inputs(index, 0, square.float())
            return
        spots = torch.tensor(points, dtype=torch.float32)[None, None]
        inputs = {"point_coords": spots[..., :2] * self.side, "point_labels": spots[..., 2].int()}
        session.add_point_inputs(index, 0, inputs)


@lru_cache(maxsize=1)
def _network(tracker: Tracker) -> Any:
    """Load SAM 2 for this size. Its weights fit any size, and half the side is over 4x faster."""
    config, side = tracker.model.load("Sam2VideoConfig"), tracker.side
    config.image_size = config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_feature_sizes = [[side // n] * 2 for n in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [side // 16] * 2
    return tracker.model.network("Sam2VideoModel", tracker.device, config=config)
