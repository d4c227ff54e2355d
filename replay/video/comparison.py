"""Draws the stored and the replayed frames side by side, at a step where replay diverged."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from demoreel.dataset.storage.disk import replace_durably
from demoreel.schemas.episode import Episode
from demoreel.schemas.pictures import as_rgb

_LEAST_SIDE, _MARGIN, _CAPTION = 256, 8, 26  # pixels


def save_comparison(episode: Episode, step: int, replayed: Any, folder: Path) -> Path | None:
    """Save a PNG of each camera's stored frame, its replayed frame, and their difference."""
    rows = []
    for leaf in episode.spec.observation_leaves:
        if episode.spec.column(key := leaf.column("obs")).is_image:
            stored = as_rgb(episode.array(key, step, step + 1)[0])
            rows.append(_row(f"{key}[{step}]", stored, as_rgb(np.asarray(leaf.observed(replayed)))))
    if not rows:
        return None
    sheet = Image.new("RGB", (max(r.width for r in rows), sum(r.height for r in rows)), "white")
    for place, row in enumerate(rows):
        sheet.paste(row, (0, sum(above.height for above in rows[:place])))
    sheet.save(data := io.BytesIO(), "png")
    replace_durably(path := folder / f"{episode.id}-{step}.png", data.getvalue())
    return path


def _row(name: str, stored: Any, replayed: Any) -> Image.Image:
    differs = (stored != replayed).any(axis=2, keepdims=True)
    marked = np.where(differs, (255, 0, 200), stored // 3).astype(np.uint8)
    panels = {f"Stored {name}": stored, "Replayed": replayed}
    panels[f"{differs.sum():,} pixels differ"] = marked
    scale = math.ceil(_LEAST_SIDE / stored.shape[1])
    height, width = (side * scale for side in stored.shape[:2])
    row = Image.new("RGB", (3 * (width + _MARGIN) + _MARGIN, height + _CAPTION + _MARGIN), "white")
    for place, (caption, pixels) in enumerate(panels.items()):
        left = _MARGIN + place * (width + _MARGIN)
        ImageDraw.Draw(row).text((left, 6), caption, "black", ImageFont.load_default(14))
        panel = Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST)
        row.paste(panel, (left, _CAPTION))
    return row
