"""The kinds of block, as blocks.toml gives them."""

import math
from importlib.resources import files

import msgspec

AIR = 0
Look = tuple[str, str, str]


class Block(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    hardness: float
    side: Look
    top: Look | None = None
    needs_tool: bool = False
    drops: str | None = None

    @property
    def ticks_to_break(self) -> float:
        """By hand, standing on the ground."""
        return math.inf if self.hardness < 0 else self.hardness * (100 if self.needs_tool else 30)


_BY_NAME = msgspec.toml.decode(
    files("demoreel.sim.world").joinpath("blocks.toml").read_bytes(), type=dict[str, Block]
)
NAMES = ("air", *_BY_NAME)
IDS = {name: block_id for block_id, name in enumerate(NAMES)}
BLOCKS = {IDS[name]: block for name, block in _BY_NAME.items()}
LOGS = tuple(IDS[name] for name in NAMES if name.endswith("_log"))


def drop_of(block_id: int) -> int:
    """The item that breaking a block by hand gives, or AIR."""
    block = BLOCKS[block_id]
    if block.needs_tool or block.drops == "":
        return AIR
    return IDS[block.drops] if block.drops else block_id
