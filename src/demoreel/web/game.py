"""An env as its player meets it: a picture, keys, commands and goals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.schemas.capabilities import FindsObjects, PlayerView, RunsCommands, core_of, env_facts
from demoreel.schemas.errors import InputError
from demoreel.schemas.rates import USUAL_RATE, implied_rate
from demoreel.schemas.schemes import ControlValues
from demoreel.schemas.touches import Touches
from demoreel.web.input import Gathered, Press
from demoreel.web.keymaps import key_map
from demoreel.web.keymaps.scheme import SchemeKeys
from demoreel.web.keymaps.spaces import ChoiceKeys
from demoreel.web.menu import PERIOD, Menu, wants_menu
from demoreel.web.messages import Display, Point, Preferences
from demoreel.web.pointing import Pointing
from demoreel.web.preferences import PreferencesFile
from demoreel.web.scene import PlaySetup
from demoreel.web.viewfinder import PagePicture, Viewfinder, recorded_picture, shows_the_same


class Game:
    """All but `prefer` belongs to the thread that steps the env."""

    def __init__(
        self,
        env: gym.Env[Any, Any],
        keys: Mapping[str, Any] | None,
        rate: float | None,
        with_policy: bool,
        hand_back: float,
        pointing: Pointing,
    ) -> None:
        self.menu = Menu(env) if not keys and wants_menu(env) else None
        told = env_facts(env)
        own_rate = told.fps or implied_rate(told.ticks_per_step, {}) or USUAL_RATE
        usual = PERIOD if self.menu else 1 / own_rate
        self.period = 1 / rate if rate else usual
        self.picture: PagePicture | None = None
        self.pointing = pointing
        self._inner = core_of(env)
        self._keys = ChoiceKeys((), {}, None) if self.menu else key_map(env, keys, self.period)
        self._touches = Touches(self._keys.scheme) if isinstance(self._keys, SchemeKeys) else None
        self._viewfinder = Viewfinder(env)
        self._view = PlayerView()
        self._observation: Any = None
        self._commanded = False  # The world has moved on from the observation.
        made = env.unwrapped.spec
        name = made.id if made else type(env.unwrapped).__qualname__
        self._preferences = PreferencesFile(name, self._keys.controls)
        waits_for_key = math.isinf(hand_back) or (self.menu and hand_back)
        self.setup = PlaySetup(
            self._keys.controls,
            self._keys.uses_mouse,
            waits_for_keys=self.action(Gathered()) is None,
            takes_commands=isinstance(self._inner, RunsCommands),
            with_policy=with_policy,
            hand_back=None if waits_for_key else hand_back,
            options=self.menu.options if self.menu else (),
            preferences=self._preferences.read(),
        )

    @property
    def words(self) -> Mapping[str, Sequence[str]] | None:
        return None if self.picture else self._view.words

    @property
    def goal(self) -> dict[str, Any] | None:
        """For the coming step, as a store keeps it."""
        return self.pointing.stored

    def see(self, observation: Any, display: Display) -> None:
        self._observation, self._commanded = observation, False
        self.pointing.clear()
        self.redraw(display)

    def redraw(self, display: Display) -> None:
        """A player is never shown what a command did before an observation has recorded it."""
        if not self._commanded:
            self._view, self.picture = self._viewfinder.look(self._observation, display)

    def prefer(self, preferences: Preferences) -> None:
        self._preferences.write(preferences)
        self.setup = replace(self.setup, preferences=preferences)

    def fits(self, press: Press, earlier: Sequence[str]) -> bool:
        return self._keys.fits(press, earlier, self._view)

    def action(self, gathered: Gathered) -> Any:
        return self._keys.action(gathered, self._view, self.picture.aspect if self.picture else 1)

    def is_touch(self, gathered: Gathered, action: Any) -> bool:
        """Whether the player meant it, and has not just nudged the mouse."""
        if self._touches is None:
            return bool(gathered) and action is not None
        controls = action.to_array() if isinstance(action, ControlValues) else action
        return bool(self._touches.add(controls[None])[0])

    def run(self, command: str) -> None:
        if not isinstance(self._inner, RunsCommands):
            raise InputError("This env has no commands.")
        self._inner.run_command(command)
        self._commanded = True

    def point(self, click: Point) -> None:
        """The env's own mask is exact. Where it has none, SAM 2 outlines the recorded picture."""
        x, y = click.x, click.y
        found = self._object_at(x, y) if click.object and not click.refines else ()
        if click.refines:
            self.pointing.refine(x, y, click.refines == "for")
        else:
            self.pointing.at(x, y, *found)
        wants_model = click.refines or (click.object and not found)
        if wants_model and (picture := recorded_picture(self._observation)) is not None:
            if self.picture and not shows_the_same(self.picture.rgb, picture):
                self.pointing.explain(
                    "Only a point. To mark an object, choose the recorded picture."
                )
            else:
                self.pointing.outline_in(picture)

    def _object_at(self, x: float, y: float) -> tuple[Any, ...]:
        if not isinstance(self._inner, FindsObjects):
            return ()
        if self._commanded:
            raise InputError("A command has changed the world since this picture. Play a step.")
        found = self._inner.object_at(x, y)
        return (str(found[0]), np.array(found[1], bool)) if found else ()
