"""Who or what played, counted from each step's own record rather than from the episode's mode."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from demoreel.dataset.exporters.reading import blocks, episodes_of
from demoreel.dataset.store import Store
from demoreel.schemas.columns import STREAM_OF_SOURCE, ControlSource
from demoreel.schemas.episode import Episode

_READ = ("control_source", "human_action_present", "expert_action_present", "label_mask")
_KINDS = {"human": "human", "expert": "expert program", "policy": "policy"}
_SCRIPTS = ("expert", "discrete-expert")  # Of the Minecraft envs.


class Player(NamedTuple):
    kind: str
    name: str | None


@dataclass
class Players:
    """Steps by whose controls were executed, and by whose are the label."""

    played: Counter[Player] = field(default_factory=Counter)
    labelled: Counter[Player] = field(default_factory=Counter)

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(player.kind for player, _ in self.played.most_common()))


def players_of(store: Store) -> Players:
    players, columns = Players(), [store.spec.column(name) for name in _READ]
    for episode in episodes_of(store):
        for block in blocks(episode, columns):
            sources, by_human, by_expert, labelled = block.values.values()
            labellers = np.where(by_human, "human", np.where(by_expert, "expert", sources))
            for source, steps in Counter(sources).items():
                players.played[_player(episode, source)] += steps
            for source, steps in Counter(labellers[labelled]).items():
                players.labelled[_player(episode, source, labelling=True)] += steps
    return players


def _player(episode: Episode, source: ControlSource | None, labelling: bool = False) -> Player:
    if source is None or source not in STREAM_OF_SOURCE:
        return Player("not recorded", None)
    role = STREAM_OF_SOURCE[source]
    name = getattr(episode, role)
    if labelling and isinstance(later := episode.relabelled.get(role), dict):
        name = str(later.get("by"))
    if role != "human" and name == "random":
        return Player("random actions", name)
    # Any other expert is the user's own callable, which may be a script or a model.
    if role != "human" and name in _SCRIPTS and episode.spec.controls == "minecraft":
        return Player("scripted expert", name)
    return Player(_KINDS[role], name)
