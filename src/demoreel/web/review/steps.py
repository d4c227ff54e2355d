"""One step of an episode: its pictures, and all that was seen and done in it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from demoreel.schemas.columns import STREAMS
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, StoreError, choices
from demoreel.schemas.masks import ACTION_MASK
from demoreel.web.review.cameras import CameraView
from demoreel.web.review.dials import (
    MODEL,
    columns_of,
    describe_legal,
    keyed_scheme,
    part_names,
    presence,
    readings,
    shown_columns,
)
from demoreel.web.review.lanes import observed_series
from demoreel.web.review.objects import clicks_at, masks_at
from demoreel.web.review.questions import Pixel, StepQuestion, Thumbnail
from demoreel.web.review.wording import clipped, events_of, is_telling, show, show_tree, shown_name
from demoreel.web.viewfinder import EXACT_PIXELS, PagePicture

_QUALITY = 90
_THUMBNAIL, _LARGE_THUMBNAIL = (160, 96), (320, 240)
_SKETCH_COLOURS = ("#60a5fa", "#4ade80", "#facc15", "#f87171")


def step_of(
    episode: Episode, cameras: Mapping[str, CameraView], asked: StepQuestion
) -> dict[str, Any]:
    """Gather a step's pictures and controls in one answer, so the page cannot pair them wrongly.

    If a file is damaged, the answer still has everything that is in other files.
    """
    step = checked_step(episode, asked.step)
    if step == episode.observation_count:  # The end can be marked, though it has no frame.
        return {"step": step, "pictures": {}, "masks": [], "details": None, "problems": []}
    pictures, masks, problems, details = {}, [], [], None
    for camera in (_camera(cameras, name) for name in asked.cameras):
        if not _has(episode, camera.column, step):
            problems.append(f"There is no {camera.name} at this step.")
            continue
        try:
            rgb = camera.picture(_row(episode, camera.column, step))
        except StoreError as error:
            problems.append(str(error))
            continue
        # PNG is too slow for scrubbing through larger pictures.
        is_exact = asked.exact or rgb.size <= 3 * EXACT_PIXELS
        picture = PagePicture(rgb, None if is_exact else _QUALITY)
        pictures[camera.column] = {"data": picture.encoded, "exact": is_exact}
    try:
        details = _seen(episode, cameras, step, asked.info)
        details |= _done(episode, step) if step < len(episode) else {}
        masks = list(masks_at(episode, step))
    except StoreError as error:
        problems.append(str(error))
    shown = {"pictures": pictures, "masks": masks}
    return {"step": step, **shown, "details": details, "problems": problems}


def thumbnail_of(episode: Episode, cameras: Mapping[str, CameraView], asked: Thumbnail) -> bytes:
    """Draw the first camera's frame, or a plot of the observations if there is no camera."""
    camera = next((each for each in cameras.values() if not each.is_layer), None)
    if camera:
        step = _seen_step(episode, asked.step)
        frame = _row(episode, camera.column, _in_world(episode, step) if asked.is_cover else step)
        image = Image.fromarray(camera.picture(frame))
        image.thumbnail(_LARGE_THUMBNAIL if asked.is_large else _THUMBNAIL, Image.Resampling.BOX)
    else:
        image = _sketch(episode)
    return PagePicture(np.asarray(image), _QUALITY if camera else None).encoded


def pixel_of(episode: Episode, cameras: Mapping[str, CameraView], asked: Pixel) -> str:
    camera = _camera(cameras, asked.camera)
    if not _has(episode, camera.column, _seen_step(episode, asked.step)):
        return "absent"
    frame = _row(episode, camera.column, asked.step)
    x, y, value = camera.value_at(frame, asked.x, asked.y)
    names = _label_names(episode) if camera.column == "obs_segmentation" else ()
    name = f" {names[int(value)]}" if not value.shape and 0 <= value < len(names) else ""
    return f"x {x}, y {y}: {show(value)}{name}"


def checked_step(episode: Episode, step: int) -> int:
    if step > len(episode):
        raise InputError(f"Episode {episode.id} has steps 0 to {len(episode)}, not {step}.")
    return step


def _seen_step(episode: Episode, step: int) -> int:
    if checked_step(episode, step) == episode.observation_count:
        raise InputError(f"The source of episode {episode.id} has no final observation.")
    return step


def _camera(cameras: Mapping[str, CameraView], name: str) -> CameraView:
    if name not in cameras:
        raise InputError(f"There is no camera {name!r}. {choices(name, cameras)}")
    return cameras[name]


def _has(episode: Episode, key: str, step: int) -> bool:
    return key in episode and bool(episode.present(key, step, step + 1).any())


def _row(episode: Episode, key: str, step: int) -> Any:
    return episode.array(key, step, step + 1)[0]


def _label_names(episode: Episode) -> Sequence[str]:
    """List the names of segmentation labels, which are known only for the built-in world."""
    if not str(episode.env_id).startswith("demoreel/") or episode.bridge:
        return ()
    from demoreel.sim.minecraft.world.view.view import LABELS
    from demoreel.sim.minecraft.world.world import RULES_VERSION

    return LABELS if episode.rules_version == RULES_VERSION else ()


def _in_world(episode: Episode, step: int) -> int:
    """Find a nearby step that no screen covers, since all inventory screens look alike."""
    has_screens = "obs_ui_mode" in episode and not episode.spec.column("obs_ui_mode").shape
    modes = episode.array("obs_ui_mode", step, step + 100) if has_screens else np.zeros(1)
    return step + int(np.argmax(modes == 0))


def _seen(
    episode: Episode, cameras: Mapping[str, CameraView], step: int, info: bool
) -> dict[str, Any]:
    values: list[tuple[str, str]] = []
    for column in shown_columns(episode):
        is_long = (
            column.role == "layer" and column.is_frame
        )  # An embedding says nothing to a reader.
        if not (is_long or column.name in cameras) and _has(episode, column.name, step):
            value, names = _row(episode, column.name, step), part_names(episode, column)
            named = (
                zip(names, np.ravel(value), strict=False)
                if names
                else [(shown_name(column), value)]
            )
            values += [(name, show(part)) for name, part in named]
    if not np.isnan(time := _row(episode, "timestamp", step)):
        values.append(("timestamp", f"{time:.4f}"))
    if (tick := _row(episode, "tick", step)) >= 0:
        values.append(("tick", str(tick)))
    return {"observed": values, "info": show_tree(_row(episode, "info", step)) if info else None}


def _done(episode: Episode, step: int) -> dict[str, Any]:
    streams = {
        stream: _controls(episode, stream, step)
        for stream in (*STREAMS, MODEL)
        if presence(episode, stream, step, step + 1)[0]
    }
    events = events_of(_row(episode, "events", step))
    goal = _row(episode, "goal", step)
    has_point = isinstance(goal, Mapping) and all(isinstance(goal.get(k), float) for k in "xy")
    return {
        "source": _row(episode, "control_source", step),
        "streams": streams,
        "notes": list(_notes(episode, step)),
        "events": [(kind, rest, is_telling(kind)) for kind, rest in events[:50]],
        "goal": {"x": goal["x"], "y": goal["y"]} if has_point else None,
        "clicks": clicks_at(episode, step),
    }


def _controls(episode: Episode, stream: str, step: int) -> dict[str, Any]:
    dials = [values.tolist()[0] for values in readings(episode, stream, step, step + 1)]
    if not (scheme := keyed_scheme(episode.spec)):
        return {"dials": dials}
    controls = _row(episode, f"{columns_of(stream)}_controls", step)
    moves = (*scheme.motion(controls, in_screen=False), *scheme.motion(controls, in_screen=True))
    return {
        "dials": dials,
        "keys": [name for name, is_down in scheme.keys_down(controls).items() if is_down],
        "chosen": scheme.chosen(controls),
        **dict(zip(("yaw", "pitch", "across", "down"), map(float, moves), strict=True)),
    }


def _notes(episode: Episode, step: int) -> Iterator[tuple[str, str]]:
    terms, goal = _row(episode, "reward_terms", step), _row(episode, "goal", step)
    named = terms.items() if isinstance(terms, Mapping) else ()
    earned = {k: v for k, v in named if np.asarray(v, object).any()}  # NumPy 1 cannot test text.
    if _has(episode, "rewards", step):
        yield "reward", show(_row(episode, "rewards", step)) + f" ({show(earned)})" * bool(earned)
    for key in ("subgoal", "commands", "commands_after"):
        if value := _row(episode, key, step):
            yield key.replace("_", " "), show(value)
    if isinstance(goal, Mapping):
        yield "goal", show(goal.get("object") or "a point")
    if episode.spec.has_action_mask:
        yield "legal", clipped(describe_legal(episode.spec, _row(episode, ACTION_MASK, step)))
    if _row(episode, "help_asked", step):
        yield "help", "the policy asked for it"


def _sketch(episode: Episode) -> Image.Image:
    width, height = _THUMBNAIL
    image = Image.new("RGB", _THUMBNAIL, "#1a1f29")
    for colour, (_, values) in zip(_SKETCH_COLOURS, observed_series(episode), strict=False):
        some = np.nan_to_num(values[:: len(values) // width + 1].astype(float), posinf=0, neginf=0)
        ys = (height - 8) - (some - some.min()) / (np.ptp(some) or 1) * (height - 16)
        points = zip(np.linspace(0, width, len(some)).tolist(), ys.tolist(), strict=True)
        ImageDraw.Draw(image).line(list(points), colour, 3)
    return image
