"""Lets a reviewer take over: a play page on a branch of an episode records into the same store."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import gymnasium as gym

from demoreel.collect.human import StoppedError
from demoreel.collect.rollout.collecting import collect_episodes
from demoreel.dataset.storage import Root
from demoreel.replay.execution.branching import branch
from demoreel.schemas.capabilities import DrawsForPlayer, core_of
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DemoreelError, InputError, describe
from demoreel.web.play import PlayPage


@dataclass(frozen=True)
class Progress:
    """What review pages are told of the latest takeover."""

    parent: str
    step: int
    url: str
    state: Literal["playing", "recorded", "stopped", "failed"] = "playing"
    episode: str | None = None
    problem: str | None = None


class Takeovers:
    """Runs one takeover at a time. `make_page` takes `on_ready`, as `PlayPage` does."""

    def __init__(
        self, path: Root, make_page: Callable[..., PlayPage], env_args: Mapping[str, Any]
    ) -> None:
        self._path, self._make_page, self._env_args = path, make_page, env_args
        self._latest: _Takeover | None = None

    @property
    def progress(self) -> Progress | None:
        return self._latest.progress if self._latest else None

    def start(self, episode: Episode, step: int) -> Progress:
        """Start a takeover. Return when the play page has a picture, or raise if it cannot."""
        if (last := self.progress) and last.state == "playing":
            raise InputError(
                f"Episode {last.parent} is being played on from step {last.step}. "
                "End that on the play page first, or stop it."
            )
        self.stop()
        takeover = _Takeover(
            self._branch(episode, step), self._path, self._make_page, episode, step
        )
        takeover.ready.wait()
        if takeover.progress.problem:
            takeover.stop()
            raise InputError(takeover.progress.problem)
        self._latest = takeover
        return takeover.progress

    def stop(self) -> None:
        """Stop the takeover, and keep whatever was played."""
        if self._latest:
            self._latest.stop()

    def _branch(self, episode: Episode, step: int) -> gym.Env[Any, Any]:
        # Give a whole new step limit, since an episode worth correcting has often used most of its
        # own.
        make = partial(branch, episode, step, max_steps=episode.max_steps)
        env = make(env_args=self._env_args)
        has_picture = any(column.is_image for column in episode.spec.observed)
        can_render = "rgb_array" in env.metadata.get("render_modes", ())
        if has_picture or isinstance(core_of(env), DrawsForPlayer) or not can_render:
            return env
        env.close()  # Only an env that has been made can say whether it takes this argument.
        return make(env_args={"render_mode": "rgb_array", **self._env_args})


class _Takeover:
    def __init__(
        self,
        env: gym.Env[Any, Any],
        path: Root,
        make_page: Callable[..., PlayPage],
        parent: Episode,
        step: int,
    ) -> None:
        self.ready = threading.Event()
        self._page = make_page(on_ready=lambda url: self.ready.set())
        self.progress = Progress(parent.id, step, self._page.url)
        self._thread = threading.Thread(target=self._play, args=(env, path, parent), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._page.close()
        self._thread.join()

    def _play(self, env: gym.Env[Any, Any], path: Root, parent: Episode) -> None:
        try:
            with env:
                played = collect_episodes(
                    env, path, mode="human", human=self._page, task=parent.task
                )
            self.progress = replace(self.progress, state="recorded", episode=played[0].id)
            self._page.announce("Recorded. Go back to the review page", last=True)
        except StoppedError as stopped:
            self.progress = replace(self.progress, state="stopped", episode=stopped.episode_id)
        except Exception as error:  # noqa: BLE001  (nothing above this thread could report it)
            problem = str(error) if isinstance(error, DemoreelError) else describe(error)
            self.progress = replace(self.progress, state="failed", problem=problem)
            self._page.announce(problem, last=True)
        finally:
            self.ready.set()
