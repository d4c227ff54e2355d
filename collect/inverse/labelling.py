"""Labels the episodes that have no actions, with an inverse model."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.collect.inverse.watching import Model, Watcher
from demoreel.dataset.annotation.computing import (
    Annotation,
    compute_layers,
    model_recipe,
    require_own,
    writable,
)
from demoreel.dataset.jobs import Workers
from demoreel.dataset.store import Source
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.layers import MODEL_ACTIONS, MODEL_CONFIDENCE, MODEL_CONTROLS, Recipe
from demoreel.schemas.model_labels import LEAST_CONFIDENCE, packed, unpacked
from demoreel.schemas.schemes import Scheme


def label_actions(
    store: Source,
    model: Model,
    *,
    camera: str | None = None,
    fit: str = "crop",
    least_confidence: float = 0.0,
    device: str | None = None,
    replace: bool | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> Annotation:
    """Give labels to the episodes that have no actions, by having a model watch their video.

    The labels are the layers `model_controls` and `model_confidence`, and are then served as
    `label_controls` and `label_actions`. Episodes with recorded actions are never changed.
    `Curator.undo` takes the run back, and running it again does only the episodes that are left.

    Args:
        store: A store, a view of one, or some episodes.
        model: An inverse model or its checkpoint. Or your own: an `OwnInverse`, a function of a
            batch of windows, or MODULE:NAME of either.
        camera: The column of photos. By default the model's own, or else the first.
        fit: How frames of another aspect reach the model's size: "crop", "stretch" or "pad".
        least_confidence: A step that the model is less sure of than this gets no label.
        device: Such as "cpu" or "cuda:1". By default a GPU, where there is one.
        replace: True labels anew, and False keeps a model's labels that are there. By default they
            are made anew if the model or a setting has changed.
        workers: How many processes to use.
        cluster: The address of a Dask scheduler to run on.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        with demoreel.Writer("data/videos", fps=20) as writer:
            writer.add({"rgb": demoreel.open("data/wood")[0]["obs_rgb"]})
        demoreel.label_actions("data/videos", demoreel.train_inverse("data/wood", updates=20))
    """
    chosen, pool = writable(store), Workers(workers, cluster)
    if not (isinstance(least_confidence, int | float) and 0 <= least_confidence <= 1):
        raise InputError(f"least_confidence is a number from 0 to 1, not {least_confidence!r}.")
    if not len(videos := chosen.where("lacks_actions")):
        every = "has actions in every episode, and a model never replaces those"
        raise InputError(
            f"{chosen.path} {every if len(chosen) else chosen._why_empty}. Import some video to "
            "label, or check recorded actions with `demoreel audit STORE --model CHECKPOINT`."
        )
    watcher = Watcher.of(videos, model, device, camera, fit)
    recipes = _recipes(watcher, fit, least_confidence)
    require_own(videos, recipes, replace)
    unfit = {e.id: why for e in videos if (why := watcher.viewing.why_unfit(e))}
    able = videos.select([key for key in videos.ids if key not in unfit])
    done = compute_layers(able, recipes, _Labeller(watcher), replace, pool, progress)
    done.skipped += [f"{key}: {why}" for key, why in unfit.items()]
    return done


def _recipes(watcher: Watcher, fit: str, least_confidence: float) -> list[Recipe]:
    guesser, spec = watcher.guesser, watcher.values.spec
    how = {
        "camera": watcher.viewing.camera,
        "fit": fit,
        LEAST_CONFIDENCE: str(float(least_confidence)),
        "weights": guesser.digest,
    }
    names = [MODEL_CONTROLS, MODEL_CONFIDENCE, *([MODEL_ACTIONS] if spec.kept_codec else [])]
    first, *others = (
        msgspec.structs.replace(
            model_recipe(name, "label_actions", guesser.model_id, how), per_observation=False
        )
        for name in names
    )
    return [msgspec.structs.replace(first, actions=spec.action_spec), *others]


@dataclass(frozen=True)
class _Labeller:
    watcher: Watcher

    def __call__(self, episode: Episode) -> list[NDArray[Any]]:
        """Give each layer's rows. Where video is faster than the model, steps share a guess."""
        spec, (rows, guess) = self.watcher.values.spec, self.watcher.watch(episode)
        steps, gaps = np.arange(len(episode)), np.diff(rows)
        owner = np.minimum(rows.searchsorted(steps, "right"), len(gaps)) - 1
        is_first = steps == rows[owner]
        # No frame shows what a video's last step did.
        confidence = np.where(steps < rows[-1], guess.confidence[owner], np.float32(0))
        if not (codec := spec.kept_codec):
            values = guess.rows[owner]
            values = _shared(spec.scheme, values, is_first, gaps[owner]) if spec.scheme else values
            return [packed(unpacked(spec, values)), confidence]
        actions = guess.rows[owner].astype(np.int64).reshape(-1, *codec.nvec.shape)
        controls = codec.decode(actions)
        if spec.scheme:  # Such an action cannot be divided, so the first step has all of it.
            controls = _shared(spec.scheme, controls, is_first, np.where(is_first, 1, np.inf))
        actions[~is_first] = codec.encode(controls[~is_first])
        return [controls, confidence, actions]


def _shared(
    scheme: Scheme, controls: NDArray[Any], is_first: NDArray[np.bool_], parts: NDArray[Any]
) -> NDArray[Any]:
    """Undo a merge: a change is divided into `parts`, and a press happens in the first step."""
    shared = controls.copy()
    for at, field in enumerate(scheme.fields):
        if field.kind == "delta":
            shared[:, at] /= parts
        elif field.kind in ("once", "choice") and field.rest is not None:
            shared[~is_first, at] = field.rest
    return shared
