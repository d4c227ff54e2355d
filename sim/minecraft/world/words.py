"""Reads the arguments of a command, one after another."""

import re
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.world.data import KIND_NAMES, PLAYER, Ingredient, items_named, lacking
from demoreel.sim.minecraft.world.state import Vector

_PLAYERS = ("@s", "@p", "@a", "@r")
_COORDINATE = re.compile(r"(~?)([+-]?(?:[0-9]{1,9}\.?[0-9]*|\.[0-9]+)(?:e-[0-9]+)?)?")
_SELECTOR = re.compile(r"@e(?:\[type=(!?)(?:minecraft:)?(\w+)\])?")


@dataclass(frozen=True)
class Position:
    """Each coordinate is a number, and whether it counts from the player's."""

    coordinates: tuple[tuple[float, bool], ...] = ((0.0, True),) * 3

    def at(self, origin: Vector) -> Vector:
        x, y, z = (
            n + base * relative
            for (n, relative), base in zip(self.coordinates, origin, strict=True)
        )
        return x, y, z


class Words:
    def __init__(self, text: str) -> None:
        self._left = deque(text.split())

    def __bool__(self) -> bool:
        return bool(self._left)

    def peek(self) -> str:
        return self._left[0] if self._left else ""

    def take(self, what: str) -> str:
        if not self._left:
            raise InputError(f"It ends where {what} belongs.")
        return self._left.popleft()

    def skip(self, *words: str) -> bool:
        return self.peek() in words and bool(self._left.popleft())

    def end(self) -> None:
        if self._left:
            raise InputError(
                f"The built-in world does not know {' '.join(self._left)!r} there. Leave it out."
            )

    def one_of(self, what: str, known: Collection[str]) -> str:
        if (word := self.take(what)) not in known:
            raise lacking(what, word, known)
        return word

    def named(self, what: str, known: Collection[str]) -> str:
        name, data = self._name(f"the {what}")
        if name not in known:
            raise lacking(what, name, known)
        return _without_data(name, data)

    def items(self) -> Ingredient:
        name, data = self._name("an item")
        items = items_named(name)
        _without_data(name, data)
        return items

    def item(self) -> int:
        """Read an item. A tag such as "log" stands for its first item."""
        return self.items()[0]

    def whole(self, what: str, least: int, most: int, default: int | None = None) -> int:
        if default is not None and not self:
            return default
        word = self.take(what)
        if not (word.isascii() and word.isdecimal() and least <= int(word) <= most):
            raise InputError(f"{word!r} must be {what}, from {least:,} to {most:,}.")
        return int(word)

    def player(self) -> None:
        if (word := self.take("@s")) not in _PLAYERS:
            raise InputError(f"There is one player, so write @s in place of {word!r}.")

    def kinds(self) -> list[int]:
        """Read a selector, and return the kinds of entity that it picks."""
        if not (match := _SELECTOR.fullmatch(self.peek())):
            if self.peek() not in _PLAYERS:
                raise lacking(
                    "selector", self.peek(), [*_PLAYERS, "@e", "@e[type=NAME]", "@e[type=!NAME]"]
                )
            self.player()
            return [PLAYER]
        self.take("a selector")
        negated, name = match.groups()
        if name and name not in KIND_NAMES:
            raise lacking("mob", name, KIND_NAMES[PLAYER:])
        kinds = enumerate(KIND_NAMES)
        return [
            kind for kind, known in kinds if kind and (not name or (known == name) != bool(negated))
        ]

    def position(self) -> Position:
        # As in Minecraft, a whole x or z means the middle of that block.
        return Position(tuple(self._coordinate(middle) for middle in (0.5, 0.0, 0.5)))

    def facing(self) -> Position:
        return Position((self._coordinate(0.0), self._coordinate(0.0), (0.0, False)))

    def _coordinate(self, middle: float) -> tuple[float, bool]:
        if not (match := _COORDINATE.fullmatch(word := self.take("a coordinate"))):
            raise InputError(f"{word!r} must be a coordinate, such as 64, ~ or ~-2.")
        relative, number = bool(match[1]), match[2] or "0"
        return float(number) + (0 if relative or "." in number else middle), relative

    def _name(self, what: str) -> tuple[str, str]:
        name, *data = re.split(r"(?=[\[{])", self.take(what).removeprefix("minecraft:"), maxsplit=1)
        return name, "".join(data)


def _without_data(name: str, data: str) -> str:
    if data:
        raise InputError(
            f"The built-in world's {name} takes no data such as {data!r}. Leave it out."
        )
    return name
