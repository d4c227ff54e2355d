"""Makes safe names for files and groups from an env's keys, which may hold any character."""

import re
from collections.abc import Iterable
from itertools import count

_LONGEST, _MOST_BYTES = 60, 180


def plain_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Make names of letters, digits, `_` and `-` that differ even where case is ignored."""
    used, found = {name.lower() for name in taken}, []
    for name in names:
        short = re.sub(r"[^\w-]", "_", name)[:_LONGEST].encode()[:_MOST_BYTES]
        plain = stem = short.decode(errors="ignore") or "_"
        numbers = count(2)
        while plain.lower() in used:
            plain = f"{stem}_{next(numbers)}"
        used.add(plain.lower())
        found.append(plain)
    return found
