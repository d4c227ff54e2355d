"""Who or what played, counted from each step's own record rather than from the episode's mode."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from demoreel.dataset.formats.exporting.reading import episodes_of
from demoreel.dataset.store import Store
from demoreel.schemas.capabilities import EXPERTS
from demoreel.schemas.columns import STREAM_OF_SOURCE
from demoreel.schemas.episode import Episode

_KINDS = {"human": "human", "expert": "expert program", "policy": "policy"}


class Player(NamedTuple):
    kind: str
    name: str | None


@dataclass
class PlayerCounts:
    """How many steps each player has played, and how many each has labelled."""

    played: Counter[Player] = field(default_factory=Counter)
    labelled: Counter[Player] = field(default_factory=Counter)

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(player.kind for player, _ in self.played.most_common()))


def players_of(store: Store) -> PlayerCounts:
    players = PlayerCounts()
    for episode in episodes_of(store):
        sources = episode["control_source"]
        for source, steps in Counter(sources).items():
            players.played[_player(episode, source)] += steps
        for stream, labelled in episode._labelled.items():
            labellers = sources[labelled] if stream == "executed" else [stream] * labelled.sum()
            for source, steps in Counter(labellers).items():
                players.labelled[_player(episode, source, labelling=True)] += steps
    return players


def _player(episode: Episode, source: Any, labelling: bool = False) -> Player:
    if source == "model":
        return Player("inverse model (model-labelled)", episode.labelling_model)
    if source is None or source not in STREAM_OF_SOURCE:
        return Player("not recorded", None)
    role = STREAM_OF_SOURCE[source]
    name = getattr(episode, role)
    if labelling and isinstance(later := episode.relabelled.get(role), dict):
        name = str(later.get("by"))
    if role != "human" and name == "random":
        return Player("random actions", name)
    # Any other expert is the user's own callable, which may be a script or a model.
    if role != "human" and name in EXPERTS and not episode.spec.controls_are_actions:
        return Player("scripted expert", name)
    return Player(_KINDS[role], name)
