"""Adds columns and facts to stored episodes, by running a user's function on each episode."""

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
    """Compute a column or a fact from each episode, and add it to the store.

    No frame is rewritten, and `Curator.undo` takes the whole run back. If you run it again, it
    skips the episodes that already have the result. A kill loses one episode's work.

    Args:
        store: A store, a view of a store, or some episodes.
        name: The name of the column or the fact. The names "rewards", "expert_controls", "task" and
            "success" replace what was recorded, in every episode that you give.
        function: A function of an episode, or its MODULE:NAME. To make a column, return numbers or
            text with a row for each step or for each observation. To make a fact, return one
            number, one string or a dict. To skip the episode, return None.
        holds: What a column of pictures holds: "photo", "depth", "labels" or other "values". By
            default, 8-bit RGB is a photo, and other integers are labels.
        replace: True computes every episode again, and False keeps the results that exist. By
            default, an episode is computed again if the function's code or constants have changed.
        workers: How many processes to use.
        cluster: The address of a Dask scheduler to run on.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        demoreel.annotate("data/wood", "to_go", lambda e: e["rewards"][::-1].cumsum()[::-1])
        print(demoreel.open("data/wood")[0]["to_go"][0])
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
    """Calls a user's function, and names the episode in any error that the function raises."""

    function: Callable[[Episode], Any]

    def __call__(self, episode: Episode) -> Any:
        try:
            return self.function(episode)
        except DemoreelError:
            raise
        except Exception as error:
            raise blame(f"For episode {episode.id}, the function", error) from error
