"""Works out from a store how far a collecting job has got, so that no job file is needed.

A job's episodes are those with its seeds and its recipe, which is its env, players and facts.
"""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import msgspec
import pyarrow.compute as pc

from demoreel.dataset.curation.curator import Curator
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log
from demoreel.dataset.format.root import read_catalog
from demoreel.dataset.storage import Root
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.plain import is_whole
from demoreel.schemas.privacy import Scrubber

_RECIPE = (
    *("env_id", "env_args", "wrappers", "max_steps", "parent_id", "parent_step", "imported_from"),
    *("mode", "policy", "expert", "human", "beta", "round", "task", "metadata"),
)
_WHICH_GAME = ("host", "port")

logger = logging.getLogger("demoreel")


def recipe_of(record: EpisodeRecord) -> bytes:
    record = Scrubber().record(record)  # Compare the record in the form in which it is stored.
    facts: dict[str, Any] = {name: getattr(record, name) for name in _RECIPE}
    for name in ("env_args", "metadata"):
        # An object's description may hold its address, which differs in every process.
        facts[name] = {key: v if is_whole(v) else None for key, v in facts[name].items()}
    for name in _WHICH_GAME:
        facts["env_args"].pop(name, None)
    return msgspec.json.encode(facts, order="sorted")


@dataclass(frozen=True)
class EarlierEpisodes:
    """The ids of the stored episodes that have a job's recipe, by seed."""

    ended: dict[int, str] = field(default_factory=dict)  # This includes dropped episodes.
    cut_short: dict[int, list[str]] = field(default_factory=dict)
    last_seed: int | None = None

    @classmethod
    def of(cls, catalog: Catalog, template: EpisodeRecord) -> "EarlierEpisodes":
        def column(name: str) -> list[Any]:
            return catalog.table[name].to_pylist()  # type: ignore[no-any-return]

        def has_recipe(row: int) -> bool:
            record = catalog.episode(row).record
            # If the job gives no task, each episode has the env's task.
            task = template.task and record.task
            return recipe_of(msgspec.structs.replace(record, task=task)) == recipe

        recipe, known = recipe_of(template), dict[str, bool]()
        ended, cut_short, last_seed = dict[int, str](), dict[int, list[str]](), None
        rows = zip(*map(column, ("id", "seed", "end_reason", "dropped", *_RECIPE)), strict=True)
        for row, (episode_id, seed, end_reason, dropped, *facts) in enumerate(rows):
            # Few rows differ, and reading a whole record is slow.
            if (alike := repr(facts)) not in known:
                known[alike] = has_recipe(row)
            if seed is None or not known[alike]:
                continue
            last_seed = seed
            if end_reason in ("terminated", "truncated"):
                ended[seed] = episode_id
            elif not dropped:
                cut_short.setdefault(seed, []).append(episode_id)
        return cls(ended, cut_short, last_seed)

    def first_seed(self, episodes: int) -> int | None:
        """Infer the first seed that the last job drew. Its seeds lie within `episodes` of it."""
        if self.last_seed is None:
            return None
        return min(s for s in (*self.ended, *self.cut_short) if s > self.last_seed - episodes)

    def drop_cut_short(self, root: Root, seeds: range) -> None:
        """Drop the unfinished episodes of these seeds, which have now been played to the end."""
        if ids := [key for seed, own in self.cut_short.items() if seed in seeds for key in own]:
            Curator(root).drop(ids)
            logger.warning("Dropped what had been cut short and is now whole: %d.", len(ids))


@dataclass(frozen=True)
class AgreedIds:
    """Makes ids on which all workers agree, so that a seed which is played twice is stored once.

    The ids differ from those of the store's first `before` episodes, so that a new job adds new
    episodes. They also differ from the ids in other stores, which may be merged with this store.
    """

    root: Root
    template: EpisodeRecord
    before: int

    def __call__(self, record: EpisodeRecord) -> str:
        if record.seed is None or record.parent_id:
            raise InputError(
                "Workers need an env in which each episode begins from a seed of its own, which "
                "a branch or a natively vectorised env does not. Use one worker."
            )
        names = (b"%s %d %d" % (self._salt, record.seed, attempt) for attempt in count())
        ids = (hashlib.sha256(name).hexdigest()[:16] for name in names)
        return next(key for key in ids if not self._is_taken(key))

    def _is_taken(self, episode_id: str) -> bool:
        return bool(self.before) and pc.index(self._taken, episode_id).as_py() >= 0

    @cached_property
    def _taken(self) -> Any:
        return read_catalog(self.root).table["id"][: self.before]

    @cached_property
    def _salt(self) -> bytes:
        made_at = None
        with suppress(DamageError):
            made_at = Log(self.root).commit(1).time
        return ascii((str(self.root), made_at, recipe_of(self.template))).encode()
