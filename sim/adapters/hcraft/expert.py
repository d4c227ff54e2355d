"""hcraft's solving behaviours, which each serve one task, as an expert for a whole purpose."""

from numbers import Integral
from typing import Any

from demoreel.schemas.errors import InputError


def goals_of(game: Any) -> list[Any]:
    """The tasks of the ending that is worth most."""
    endings = game.purpose.terminal_groups
    # hcraft can rank only those of its own kinds of task.
    if len(endings) > 1 and all(hasattr(task, "_reward") for end in endings for task in end.tasks):
        return list(game.purpose.best_terminal_group.tasks)
    return list(endings[0].tasks) if endings else []


class Expert:
    """It works on the first open task for which hcraft has a legal move."""

    def __init__(self, game: Any) -> None:
        if not goals_of(game):
            raise InputError(
                "This hcraft world has no task that ends it, so it has no expert. Give it a "
                "purpose, or play it with --policy random."
            )
        self._game = game
        self.subgoal: str | None = None

    def __call__(self, observation: Any) -> int:
        """It reads the state, since a wrapper may have changed the observation."""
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
