"""The page on which a human plays."""

import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import gymnasium as gym
from aiohttp import web

from demoreel.collect.human import Duty, Move, Status, Verdict
from demoreel.schemas.clicks import MASK_MODEL
from demoreel.schemas.errors import InputError
from demoreel.schemas.masks import Mask
from demoreel.web.desk import Desk, Turn
from demoreel.web.game import Game
from demoreel.web.input import Gathered
from demoreel.web.messages import (
    Choose,
    ClearGoal,
    Consider,
    Display,
    End,
    GameCommand,
    GoOn,
    Message,
    Point,
    Prefer,
    Request,
    TakeBack,
)
from demoreel.web.outlining import Outliner
from demoreel.web.pointing import Pointing
from demoreel.web.scene import Announcement, Ended, PlayScene, Reply
from demoreel.web.server import LocalServer
from demoreel.web.tabs import Tabs

USUAL_PORT = 7420  # A fixed default, because an SSH tunnel must name a port.
# The last episode's ending is confirmed after this long, so that the program goes on by itself.
SECONDS_TO_RECONSIDER = 10.0


class PlayPage:
    """A browser page on which a person plays, with a keyboard, a mouse or a gamepad.

    Give it to `collect_episodes` as `human`. The page listens on 127.0.0.1 from the moment it is
    made, and serves any number of calls. Only `url`, `announce` and `close` are for your own use.

    Args:
        player: The name to record as the person who played.
        port: The port to listen on. The default is 7420, or any free port if 7420 is taken. 0 means
            any free port.
        keys: A map from keys to actions, for an env other than Minecraft, as in `{"left": 0,
            "right": 2, "idle": 1}`.
        rate: Steps a second, from 0.1 to 120. The default is the env's own rate, or else 20.
        hand_back: In DAgger, the seconds without input after which the policy gets control back.
        mask_model: The SAM 2 model that outlines a clicked goal.
        on_ready: A function, such as `webbrowser.open`, that is called with the link once there is
            a picture to see.

    Attributes:
        url: The link to open. It contains the page's secret.

    Example:
        # Needs a person at the browser.
        env = gym.make("demoreel/Wood-v0")
        with demoreel.PlayPage("ada", on_ready=print) as page:
            demoreel.collect_episodes(env, "data/played", mode="human", human=page)
    """

    def __init__(
        self,
        player: str = "anonymous",
        *,
        port: int | None = None,
        keys: Mapping[str, Any] | None = None,
        rate: float | None = None,
        hand_back: float = 1.0,
        mask_model: str | os.PathLike[str] = MASK_MODEL,
        on_ready: Callable[[str], object] | None = None,
    ) -> None:
        if not (rate is None or (isinstance(rate, int | float) and 0.1 <= rate <= 120)):
            raise InputError(f"rate is steps a second, from 0.1 to 120, not {rate!r}.")
        if not (isinstance(hand_back, int | float) and hand_back >= 0):
            raise InputError(f"hand_back is seconds, from 0 to inf, not {hand_back!r}.")
        if not isinstance(keys, Mapping | None):
            raise InputError(f"keys maps keys to actions, as in {{'left': 0}}. It is {keys!r}.")
        self.name = player
        self.rounds: int | None = None
        self._keys, self._rate, self._quiet, self._on_ready = keys, rate, hand_back, on_ready
        self._joined: Game | None = None
        self._scene = PlayScene()
        self._closed = self._has_failed = False
        self._desk = Desk()
        self._pointing = Pointing(Outliner(mask_model), self._desk.redraw)
        self._tabs = Tabs(self._receive)
        routes = [web.get("/socket", self._tabs.serve)]
        self._server = LocalServer("play", routes, (USUAL_PORT, 0) if port is None else (port,))
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._has_failed = isinstance(details[1], Exception)
        self.close()

    def announce(self, text: str, *, progress: float | None = None, last: bool = False) -> None:
        """Tell the player what they are waiting for. The page shows it until the next episode.

        Args:
            text: The message.
            progress: A number from 0 to 1, which is shown as a bar.
            last: Also say that no episode follows.

        Example:
            with demoreel.PlayPage(port=0) as page:
                page.announce("Training", progress=0.4)
        """
        share = None if progress is None else float(progress)
        self._tell(announcement=Announcement(str(text), share, bool(last)))

    def close(self) -> None:
        """Stop serving the page. If an episode is being played, its steps are kept."""
        if not self._closed:
            self._closed = True
            self._desk.close()
            self._pointing.close()
            self._server.run(self._tabs.close(self._has_failed))
            self._server.close()

    @property
    def quiet_steps(self) -> float:
        if self._game.setup.waits_for_keys and self._quiet:  # Its steps do not measure time.
            return math.inf
        steps = self._quiet / self._game.period
        return steps if math.isinf(steps) else round(steps)

    def join(self, env: gym.Env[Any, Any], with_policy: bool) -> None:
        if self._closed:
            raise InputError("This PlayPage is closed. Make a new one.")
        self._joined = Game(env, self._keys, self._rate, with_policy, self._quiet, self._pointing)

    def show(self, observation: Any, status: Status) -> None:
        self._game.see(observation, self._desk.display)
        if status.step:
            self._scene = replace(self._scene, status=status, goal=None)
            if not self._game.menu:  # With a menu, `act` sends the scene with the legal actions.
                self._tell()
            return
        self._desk.begin(self._game.period, self._game.setup.waits_for_keys)
        duty: Duty = "watch" if self._game.setup.with_policy else "play"
        self._scene = PlayScene(
            self._desk.attempt, True, status, self._scene.kept, ended=self._scene.ended
        )
        self._tell(duty=duty, rounds=self.rounds)
        if on_ready := self._on_ready:
            self._on_ready = None
            on_ready(self.url)

    def act(self, duty: Duty, action_mask: Mask | None, proposal: Any) -> Move | Verdict:
        game, status = self._game, self._scene.status
        assert status
        if game.menu:
            self._tell(duty=duty, offer=game.menu.offer(status.step, action_mask, proposal))
        elif duty != self._scene.duty:
            self._tell(duty=duty)
        for_touch = duty == "help" or (duty == "play" and game.setup.waits_for_keys)
        may_go_back = for_touch and duty == "play" and game.setup.with_policy
        patience = (may_go_back and game.setup.hand_back) or math.inf
        while True:
            given = self._desk.wait(status.step, for_touch, game.fits, patience)
            if isinstance(given, End) and given.keep and game.goal:
                if move := self._step_for_goal(duty, given, status.step):
                    return move
            elif isinstance(given, End):
                return Verdict(given.keep, given.success)
            elif isinstance(given, Turn):
                if move := self._move(given, for_touch and not given.is_overdue):
                    return move
            elif move := self._grant(given, status.step):
                return move
            elif isinstance(given, Consider | Choose) and game.menu:
                for_touch = True
                self._tell(duty="play")

    def reconsider(self, verdict: Verdict, envs_verdict: Verdict | None) -> Verdict | None:
        status = self._scene.status
        assert status
        seconds = SECONDS_TO_RECONSIDER if status.is_last and verdict.keep else None
        self._tell(ended=Ended(verdict, status.step, envs_verdict, True, seconds), offer=None)
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while True:
            match self._desk.request(deadline):
                case None | GoOn():
                    return verdict
                case TakeBack() if verdict != envs_verdict:
                    if envs_verdict is None:
                        self._desk.pause()
                        self._tell(ended=None)
                    return None
                # No mark may bring back an attempt that has just been discarded.
                case End(keep, success) if verdict.keep and Verdict(keep, success) != verdict:
                    return Verdict(keep, success)

    def finish(self, verdict: Verdict) -> None:
        self._desk.end()
        if self._scene.running and (status := self._scene.status):
            ended = self._scene.ended
            verdict = ended.verdict if ended and ended.is_open else verdict
            ended = Ended(verdict, status.step) if status.step else ended
            kept = self._scene.kept + verdict.keep
            self._tell(running=False, goal=None, offer=None, kept=kept, ended=ended)

    @property
    def _game(self) -> Game:
        assert self._joined
        return self._joined

    def _receive(self, message: Message) -> None:
        """Handle a message in the server's thread, since the game's thread may be busy training."""
        if not isinstance(message, Prefer):
            self._desk.receive(message)
        elif game := self._joined:
            game.prefer(message.preferences)
            self._tabs.set_up(game.setup)

    def _step_for_goal(self, duty: Duty, ending: End, step: int) -> Move | None:
        """Play one more step, because a goal is stored with the step after its picture."""
        game = self._game
        idle = game.action(Gathered())
        if idle is None and not game.setup.with_policy:
            self._reply("The goal is stored with your next move. Make one, or remove it.", True)
            return None
        self._desk.put_back(ending)
        return Move(idle, False, duty != "play" or idle is None, step, game.goal)

    def _move(self, turn: Turn, must_touch: bool) -> Move | None:
        """Turn the input into a move. Return None if it is incomplete, such as half of a chord."""
        action = self._game.action(turn.gathered)
        touched = self._game.is_touch(turn.gathered, action)
        hands_back = turn.hands_back and self._game.setup.with_policy
        if must_touch and not (touched or hands_back):
            return None
        if self._game.menu:
            self._game.menu.leave_to_policy()
        self._scene = replace(self._scene, late=self._scene.late + turn.late)
        return Move(action, touched, hands_back, turn.seen_step, self._game.goal)

    def _grant(self, request: Request, step: int) -> Move | None:
        """Carry out a request from the page. Return a move only for a choice from the menu."""
        game = self._game
        try:
            match request:
                case Choose(option, seen) if game.menu:
                    return Move(
                        game.menu.choose(option, seen), True, False, min(seen, step), game.goal
                    )
                case GameCommand(text):
                    game.run(text)
                    self._reply(f"Ran {text}")
                case Point() if request.step != step:
                    raise InputError("The picture was behind the game. Click again.")
                case Point():
                    game.point(request)
                    self._tell(goal=game.pointing.shown)
                case ClearGoal():
                    game.pointing.clear()
                    self._tell(goal=None)
                case Display():
                    game.redraw(request)
                    self._tell(goal=game.pointing.shown)
        except InputError as error:
            self._reply(str(error), refused=True)
        return None

    def _reply(self, text: str, refused: bool = False) -> None:
        last = self._scene.reply
        self._tell(reply=Reply(last.number + 1 if last else 0, text, refused))

    def _tell(self, **changes: Any) -> None:
        game = self._joined
        self._scene = replace(self._scene, words=game.words if game else None, **changes)
        setup, picture = (game.setup, game.picture) if game else (None, None)
        if not self._closed:
            self._server.soon(partial(self._tabs.show, self._scene, setup, picture))
