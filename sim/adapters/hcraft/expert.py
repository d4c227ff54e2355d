"""Combines hcraft's solving behaviours, which each solve one task, into an expert."""

from numbers import Integral
from typing import Any

from demoreel.schemas.errors import InputError


def goals_of(game: Any) -> list[Any]:
    """Return the tasks of the ending with the highest reward."""
    endings = game.purpose.terminal_groups
    # hcraft can rank endings only if all their tasks are of its own kinds.
    if len(endings) > 1 and all(hasattr(task, "_reward") for end in endings for task in end.tasks):
        return list(game.purpose.best_terminal_group.tasks)
    return list(endings[0].tasks) if endings else []


class HcraftExpert:
    """A policy that works on the first unfinished task for which hcraft has a legal move."""

    def __init__(self, game: Any) -> None:
        if not goals_of(game):
            raise InputError(
                "This hcraft world has no task that ends it, so it has no expert. Give it a "
                "purpose, or play it with --policy random."
            )
        self._game = game
        self.subgoal: str | None = None

    def __call__(self, observation: Any) -> int:
        """Act on the game's state, since a wrapper may have changed the observation."""
        open_tasks = [task for task in goals_of(self._game) if not task.terminated]
        for task in open_tasks:
            if (action := self._move_for(task)) is not None:
                self.subgoal = task.name
                return action
        names = ", ".join(repr(task.name) for task in open_tasks[:3])
        raise InputError(
            f"hcraft's solving behaviours know no way to {names} from here. Give an expert of "
            "your own, as MODULE:NAME"
        )

    def _move_for(self, task: Any) -> int | None:
        game = self._game
        try:
            action = game.solving_behavior(task)(game.state.observation)
        except (KeyError, NotImplementedError):  # It has no behaviour for this, or for a part.
            return None
        if not isinstance(action, Integral):  # It says "Impossible".
            return None
        return int(action) if game.world.transformations[action].is_valid(game.state) else None
