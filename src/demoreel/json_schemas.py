"""Writes the JSON Schemas in schemas/json from the Python types. `make schemas` runs it."""

import json
from pathlib import Path

import msgspec

from demoreel import schemas
from demoreel.schemas.commit import LogEntry
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.spec import Spec
from demoreel.sim.minecraft.bridge import protocol as bridge

FOLDER = Path(schemas.__file__).parent / "json"
_TYPES = {
    "log-entry": LogEntry,
    "spec": Spec,
    "episode": EpisodeRecord,
    "bridge/request": bridge.Request,
    "bridge/hello": bridge.Greeting,
    "bridge/transition": bridge.Transition,
    "bridge/done": bridge.Done,
    "bridge/keys": bridge.Pressed,
    "bridge/error": bridge.Refusal,
}


def json_schemas() -> dict[Path, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        FOLDER / f"{name}.schema.json": json.dumps(dialect | msgspec.json.schema(kind), indent=2)
        + "\n"
        for name, kind in _TYPES.items()
    }


if __name__ == "__main__":
    for path, text in json_schemas().items():
        path.write_text(text, encoding="utf-8")
