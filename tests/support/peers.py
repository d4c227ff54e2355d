"""Stand-ins for the game behind other tools."""

from dataclasses import replace

from minecraft_gym.actions import ControlState
from minecraft_gym.backend import MockMinecraftBackend


class ScriptedHands(MockMinecraftBackend):
    """As the mod does, it reports a human's controls at every step. They count at odd ones."""

    def step(self, control, **options):
        by_human = self._observation.tick // 4 % 2
        hands = ControlState(yaw_delta=2.25 * by_human)
        executed = hands if by_human else control
        transition = super().step(executed, **options)
        info = {
            "control_source": "human" if by_human else "agent",
            "policy_action": control.to_dict(),
            "human_action": hands.to_dict(),
            "executed_action": executed.to_dict(),
        }
        return replace(transition, info=info)
