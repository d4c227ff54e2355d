"""A starting inventory, with distractors."""

from __future__ import annotations

import operator
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from demoreel.schemas.errors import InputError, choices
from demoreel.sim.minecraft.callbacks.base import Callback, pick, settings
from demoreel.sim.minecraft.envs.backend import NamesItems
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.spaces import INVENTORY_SLOTS

if TYPE_CHECKING:
    from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation

_LEVELS: dict[str, Sequence[int]] = {
    "zero": [0],
    "one": [1],
    "easy": range(3, 7),
    "middle": range(7, 16),
    "hard": range(16, 35),
    "normal": range(35),
}
_SLOT_NAMES = (
    *(f"hotbar.{slot}" for slot in range(HOTBAR_SLOTS)),
    *(f"inventory.{slot}" for slot in range(INVENTORY_SLOTS - HOTBAR_SLOTS)),
    *("armor.feet", "armor.legs", "armor.chest", "armor.head", "weapon.offhand"),
)
_CONDITION = re.compile(r"\s*(<=|>=|<|>|==|)\s*([0-9]{1,9})\s*")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CHANCE_OF_ONE = 0.7  # For a quantity of "random".


class _StartingItem(msgspec.Struct, forbid_unknown_fields=True):
    type: str
    slot: Annotated[int, msgspec.Meta(ge=0, lt=len(_SLOT_NAMES))] | Literal["random"] = "random"
    quantity: int | str = 1


class InitInventoryCallback(Callback):
    """Fills the inventory at each reset, and can add random items as distractors.

    Args:
        init_inventory: A list of stacks, each with a `type`, a `slot` and a `quantity`. Slots 0 to
            8 are the hotbar, 36 to 39 are the armour from the feet up, and "random", the default,
            is any free slot. A quantity is a number, "random", or conditions such as ">5,<=20". It
            is 1 by default.
        distraction_level: How many random stacks to add: "zero", "one", "easy" (3 to 6), "middle"
            (7 to 15), "hard" (16 to 34), "normal" (0 to 34), or a list of counts to choose from.

    Example:
        from demoreel.sim.callbacks import InitInventoryCallback
        stacks = [{"slot": 0, "type": "oak_planks", "quantity": ">5,<=20"}]
        env = gym.make("demoreel/Survival-v0", callbacks=[InitInventoryCallback(stacks, "easy")])
    """

    def __init__(
        self,
        init_inventory: Sequence[Mapping[str, Any]],
        distraction_level: Sequence[int] | str = (0,),
    ) -> None:
        self._entries = settings(init_inventory, list[_StartingItem], "init_inventory")
        self._distractions = _distractions(distraction_level)
        carried = [e for e in self._entries if e.slot == "random" or e.slot < INVENTORY_SLOTS]
        if len(carried) > INVENTORY_SLOTS:
            raise InputError(f"init_inventory has more stacks than the {INVENTORY_SLOTS} slots.")
        self._sizes: dict[str, int] = {}
        self._distractors: list[str] = []

    def attach(self, sim: MinecraftEnv) -> dict[str, Any]:
        for entry in self._entries:
            sim.check_command(_command(0 if entry.slot == "random" else entry.slot, entry.type, 1))
            self._sizes[entry.type] = _stack_size(sim, entry.type)
            if not _quantities(entry.quantity, self._sizes[entry.type]):
                raise InputError(
                    f"No quantity of {entry.type} meets {entry.quantity!r}: a stack holds up to "
                    f"{self._sizes[entry.type]}."
                )
        if any(self._distractions):
            backend: NamesItems = sim.require(NamesItems, "distraction_level")
            sizes = {name: _stack_size(sim, name) for name in backend.item_names[1:]}
            self._distractors = [name for name, size in sizes.items() if size]
            self._sizes |= sizes
        return {}

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        taken = {entry.slot for entry in self._entries}
        shuffled = sim.np_random.permutation(INVENTORY_SLOTS).tolist()
        free = [slot for slot in shuffled if slot not in taken]
        count = pick(sim, self._distractions)
        extras = [
            _StartingItem(pick(sim, self._distractors), "random", "random")
            for _ in range(min(count, len(free)))
        ]
        for entry in (*self._entries, *extras):
            if entry.slot != "random" or free:
                slot = free.pop() if entry.slot == "random" else entry.slot
                if quantity := self._drawn_quantity(sim, entry):
                    sim.run_command(_command(slot, entry.type, quantity))
        return obs, info

    def _drawn_quantity(self, sim: MinecraftEnv, entry: _StartingItem) -> int:
        if entry.quantity == "random" and sim.np_random.random() < _CHANCE_OF_ONE:
            return 1
        return pick(sim, _quantities(entry.quantity, self._sizes[entry.type]))


def _distractions(level: Any) -> list[int]:
    if isinstance(level, str):
        if level not in _LEVELS:
            raise InputError(f"There is no distraction_level {level!r}. {choices(level, _LEVELS)}")
        return list(_LEVELS[level])
    kind: Any = Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(min_length=1)]
    return list(settings([level] if isinstance(level, int) else level, kind, "distraction_level"))


def _command(slot: int, item: str, quantity: int) -> str:
    return f"/item replace entity @s {_SLOT_NAMES[slot]} with {item} {quantity}"


def _stack_size(sim: MinecraftEnv, item: str) -> int:
    """Return the most of an item that one slot holds, or 0 if there is no such item."""
    if sim.bridge and (sizes := sim.bridge.stack_sizes):
        return sizes.get(item.removeprefix("minecraft:"), 0)
    for size in (64, 16, 1):
        with suppress(InputError):
            sim.check_command(_command(0, item, size))
            return size
    return 0


def _quantities(quantity: int | str, most: int) -> list[int]:
    if quantity == "random":
        return list(range(1, most + 1))
    allowed = list(range(most + 1))
    for condition in str(quantity).split(","):
        if not (match := _CONDITION.fullmatch(condition)):
            raise InputError(
                f"A quantity is a number, 'random', or such as '>5,<=20', not {quantity!r}."
            )
        allowed = [n for n in allowed if _TESTS.get(match[1], operator.eq)(n, int(match[2]))]
    return allowed
