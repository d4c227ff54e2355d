"""Adds columns and facts to stored episodes. It joins a user's function to the store."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

from demoreel.collect.naming import blame, find_named
from demoreel.dataset.annotation.computing import Annotation, compute_layer, writable
from demoreel.dataset.annotation.fingerprints import fingerprint, name_of
from demoreel.dataset.annotation.replacing import REPLACEABLE, replace_recorded
from demoreel.dataset.jobs import Workers
from demoreel.dataset.store import Source
from demoreel.schemas.arguments import Progress, require_one_of
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DemoreelError, InputError
from demoreel.schemas.layers import Recipe
from demoreel.schemas.pictures import Holds


def annotate(
    store: Source,
    name: str,
    function: Callable[[Episode], Any] | str,
    *,
    holds: Holds | None = None,
    replace: bool | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> Annotation:
    """Add a column or a fact to episodes, or replace it, with a function of an episode.

    It rewrites no frame, and `Curator.undo` takes the whole run back. Running it again does only
    the episodes that lack the layer, and a kill loses one episode's work.

    Args:
        store: A store, a view of one, or some episodes.
        name: The column's or the fact's. The names "rewards", "expert_controls", "task" and
            "success" replace what was recorded, for every episode that is given.
        function: A function of an episode, or MODULE:NAME of one. It gives numbers or text with a
            row for each step or for each observation, which make a column. A number, a text or a
            dict makes a fact. None skips the episode.
        holds: What a column of pictures holds: "photo", "depth", "labels" or other "values". By
            default, 8-bit RGB is a photo, and other integers are labels.
        replace: True computes it anew for every episode, and False keeps what is there. By default
            it is computed anew where the function's code or constants have changed.
        workers, cluster: Processes, here or on the Dask scheduler at `cluster`.

    Example:
        demoreel.annotate("data/arm", "to_go", lambda e: e["rewards"][::-1].cumsum()[::-1])
    """
    chosen, pool = writable(store), Workers(workers, cluster)
    if holds is not None:
        require_one_of("holds", holds, get_args(Holds))
    found = find_named(function) if isinstance(function, str) else function
    if not callable(found):
        raise InputError(f"Give a function of an episode, or MODULE:NAME of one, not {function!r}.")
    found = found() if isinstance(found, type) else found
    by = function if isinstance(function, str) else name_of(found)
    if name in REPLACEABLE:
        return replace_recorded(chosen, name, _Blamed(found), by, pool, progress)
    recipe = Recipe(name, by, fingerprint(found), at=0, holds=holds)
    return compute_layer(chosen, recipe, _Blamed(found), replace, pool, progress)


@dataclass(frozen=True)
class _Blamed:
    function: Callable[[Episode], Any]

    def __call__(self, episode: Episode) -> Any:
        try:
            return self.function(episode)
        except DemoreelError:
            raise
        except Exception as error:
            raise blame(f"For episode {episode.id}, the function", error) from error
