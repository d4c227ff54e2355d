import gymnasium as gym
import numpy as np
import pytest

from demoreel.web.game import Game
from demoreel.web.messages import Display, Point
from demoreel.web.outlining import Outliner
from demoreel.web.pointing import Pointing
from machine import wait_for
from models import disc

FRONT, WRIST = disc(0.3, 0.5, radius=0.3)[0], disc(0.7, 0.5, (20, 20, 240), 0.3)[0]


class Watched(gym.Env):
    observation_space = gym.spaces.Box(0, 255, FRONT.shape, np.uint8)
    action_space = gym.spaces.Discrete(2)
    render_mode = "rgb_array"

    def __init__(self, rendered):
        self.rendered = rendered

    def render(self):
        return self.rendered


@pytest.fixture
def clicked(tmp_path):
    """Clicks an object, with a model that is missing."""
    pointing = Pointing(Outliner(tmp_path / "nothing"), lambda: None)

    def click(rendered):
        game = Game(Watched(rendered), None, None, False, 1.0, pointing)
        game.see(FRONT, Display())
        game.point(Point(0.3, 0.5, True, 0))
        return pointing

    yield click
    pointing.close()


def test_a_click_in_another_view_than_the_recorded_one_marks_no_object(clicked):
    pointing = clicked(np.hstack([FRONT, WRIST]))
    assert "points" not in pointing.stored
    assert "recorded picture" in pointing.shown.note


@pytest.mark.slow
def test_a_missing_model_is_named_and_the_points_are_kept(clicked):
    pointing = clicked(FRONT.repeat(3, 0).repeat(3, 1))
    wait_for(lambda: "There is no model in" in pointing.shown.note)
    assert pointing.stored["points"] == [[0.3, 0.5, True]]
