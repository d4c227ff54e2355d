"""ViZDoom's scenarios, played as Doom is: with keys, and a mouse that turns the view."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import vizdoom
from numpy.typing import NDArray

from demoreel.schemas import Declaration, EnvFacts, Field, Key, Scheme
from demoreel.schemas.arguments import require_one_of, whole
from demoreel.schemas.errors import InputError

TICS_PER_SECOND = 35
_MOST_TURN = 180.0  # Degrees, in a step.
_WEAPONS = tuple((f"weapon_{number}", number) for number in range(1, 8))
_VITALS = ("health", "armor", "selected_weapon", "selected_weapon_ammo", "killcount")
_BUTTONS = (
    *("move_right", "move_left", "move_forward", "move_backward", "speed", "attack", "use"),
    "turn_left_right_delta",
    *(f"select_weapon{number}" for _, number in _WEAPONS),
)

SCHEME = Scheme(
    "doom",
    (
        Field("move_x", "held", 0, (-1, 0, 1), 0.25, keys=(("right", 1), ("left", -1))),
        Field("move_z", "held", 0, (-1, 0, 1), 0.25, keys=(("forward", 1), ("back", -1))),
        *(Field(name, "held", 0, (0, 1), keys=((name, 1),)) for name in ("run", "attack", "use")),
        Field(
            "yaw_delta",
            "delta",
            levels=(-60, -24, -10, -4, -1.5, 0, 1.5, 4, 10, 24, 60),
            most=_MOST_TURN,
            keys=(("turn_right", 150), ("turn_left", -150)),
            mouse="x",
            per_pixel=0.15,
        ),
        Field("weapon", "choice", 0, tuple(range(8)), keys=_WEAPONS),
    ),
    (
        Key("forward", "Forward", ("KeyW", "Axis1-")),
        Key("left", "Left", ("KeyA", "Axis0-")),
        Key("back", "Back", ("KeyS", "Axis1+")),
        Key("right", "Right", ("KeyD", "Axis0+")),
        Key("run", "Run", ("ShiftLeft", "Pad6")),
        Key("attack", "Fire", ("Mouse0", "Pad7")),
        Key("use", "Open, use", ("KeyE", "Pad0")),
        Key("turn_left", "Turn left", ("ArrowLeft", "Axis2-")),
        Key("turn_right", "Turn right", ("ArrowRight", "Axis2+")),
        *(Key(name, f"Weapon {number}", (f"Digit{number}",)) for name, number in _WEAPONS),
    ),
)


class DoomEnv(gym.Env[dict[str, Any], NDArray[np.float32]]):
    """A ViZDoom scenario with its own map, rewards and time limit, and the controls of `SCHEME`."""

    def __init__(
        self,
        scenario: str = "basic",
        width: int = 320,
        height: int = 240,
        frame_skip: int = 2,
        depth: bool = False,
    ) -> None:
        scenarios = {path.stem: path for path in sorted(Path(vizdoom.scenarios_path).glob("*.cfg"))}
        require_one_of("scenario", scenario, scenarios)
        sizes = [name[4:].lower() for name in vizdoom.ScreenResolution.__members__]
        require_one_of("The size", f"{width}x{height}", sizes)
        self._scenario, self._tics = scenario, whole("frame_skip", frame_skip, 1, TICS_PER_SECOND)
        pictures = {"rgb": (height, width, 3), **({"depth": (height, width)} if depth else {})}
        spaces = {key: gym.spaces.Box(0, 255, shape, np.uint8) for key, shape in pictures.items()}
        vitals = gym.spaces.Box(-np.inf, np.inf, (len(_VITALS),), np.float32)
        self.observation_space = gym.spaces.Dict({**spaces, "vitals": vitals})
        bounds = [
            (-f.most, f.most) if f.most else (f.levels[0], f.levels[-1]) for f in SCHEME.fields
        ]
        self.action_space = gym.spaces.Box(*np.array(bounds, np.float32).T)
        self.declaration = Declaration(scheme=SCHEME, names={"vitals": _VITALS})
        self._game = game = vizdoom.DoomGame()
        game.load_config(str(scenarios[scenario]))
        game.set_doom_config_path(os.devnull)  # Or it saves its settings in the working folder.
        game.set_window_visible(False)
        game.set_sound_enabled(False)
        game.set_mode(vizdoom.Mode.PLAYER)
        game.set_screen_format(vizdoom.ScreenFormat.RGB24)
        game.set_screen_resolution(getattr(vizdoom.ScreenResolution, f"RES_{width}X{height}"))
        game.set_depth_buffer_enabled(depth)
        game.set_available_buttons([getattr(vizdoom.Button, name.upper()) for name in _BUTTONS])
        self._seen: dict[str, Any] = {}

    def facts(self) -> EnvFacts:
        rules = f"vizdoom {vizdoom.__version__}"
        return EnvFacts(self._scenario, rules, fps=TICS_PER_SECOND / self._tics)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        if options:
            raise InputError(f"This env has no reset options, but was given {options!r}.")
        self._game.set_seed(int(self.np_random.integers(2**31)))
        self._game.close()  # A game that has run before draws the same episode differently.
        self._game.init()
        with suppress(OSError):
            Path("_vizdoom").rmdir()  # The game leaves this empty folder wherever it starts.
        return self._observe(), {}

    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        controls, game = np.asarray(action, np.float32), self._game
        down, chosen = SCHEME.keys_down(controls), SCHEME.chosen(controls)
        keys = [down[name] for name in ("right", "left", "forward", "back", "run", "attack", "use")]
        turn = np.clip(controls[SCHEME.turns[0]], -_MOST_TURN, _MOST_TURN) / self._tics
        weapons = [bool(chosen and chosen.name == name) for name, _ in _WEAPONS]
        reward = game.make_action(list(map(float, [*keys, turn, *weapons])), self._tics)
        out_of_time = game.is_episode_timeout_reached()
        return (
            self._observe(),
            reward,
            game.is_episode_finished() and not out_of_time,
            out_of_time,
            {},
        )

    def close(self) -> None:
        self._game.close()

    def _observe(self) -> dict[str, Any]:
        """Return the observation.

        After an episode ends ViZDoom draws nothing, so the picture repeats.
        """
        if (state := self._game.get_state()) is not None:
            buffers = {"rgb": state.screen_buffer, "depth": state.depth_buffer}
            self._seen = {key: picture for key, picture in buffers.items() if picture is not None}
        variables = (getattr(vizdoom.GameVariable, name.upper()) for name in _VITALS)
        vitals = np.array(list(map(self._game.get_game_variable, variables)), np.float32)
        return {key: picture.copy() for key, picture in self._seen.items()} | {"vitals": vitals}


def register(env_id: str) -> None:
    gym.register(env_id, f"{__name__}:DoomEnv", disable_env_checker=True)
