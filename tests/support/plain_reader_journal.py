"""Reads a journal by docs/store-format.md alone. Like `plain_reader`, it has none of demoreel."""

import io
import json

import numpy as np
from msgspec import msgpack

from plain_reader import codec_of, file_name, layout, read_log, require, served, unsealed
from plain_reader_frames import decoded, grouped


def read_journal(store, folder):
    """Its facts and columns, less the discrete actions that a commit makes of the controls."""
    spec, _ = read_log(store, 1)
    observed, stepped, _ = layout(spec)
    first, *payloads = _payloads(io.BytesIO((folder / "entries").read_bytes()))
    header, entries = json.loads(first), list(map(msgpack.decode, payloads))
    require(header["format"] in (1, 2), "the format")
    steps = [step for step, _, _ in entries if step is not None]
    observations = [observation for _, observation, _ in entries if observation is not None]

    stored = {}
    for columns, rows in ((observed, observations), (stepped, steps)):
        for at, (name, (kind, shape)) in enumerate(columns.items()):
            values = [row[at] if at < len(row) else None for row in rows]
            if (path := folder / f"{file_name(name)}.chunks").exists():
                codec, _ = codec_of(spec, name)
                chunks = list(_chunks(path, values))
                if name in header.get("streamed", []):
                    chunks = [grouped(chunks)]
                elif codec == "video" and name not in header.get("encoded", []):
                    codec = "lossless"
                stored[name] = [f for chunk in chunks for f in decoded(chunk, codec, kind, shape)]
            else:
                stored[name] = [np.frombuffer(v, kind) if type(v) is bytes else v for v in values]
    for stream in ("human", "expert"):
        controls = next(stored[name] for name in stepped if name.startswith(f"{stream}_controls"))
        stored[f"{stream}_action_present"] = [value is not None for value in controls]

    record, ending = header["record"], entries[-1][2] or {"end_reason": "interrupted"}
    require(not ending.pop("discarded", False), "an episode that was kept")
    facts = record | ending | {"length": len(steps) - record["offset"] - record["trimmed_end"]}
    return facts, served(spec, facts, stored)


def _payloads(file):
    """Up to the end, or to an entry that the writer's death cut short."""
    while len(prefix := file.read(8)) == 8:
        size = int.from_bytes(unsealed(prefix), "little") + 4
        if len(payload := file.read(size)) == size:
            yield unsealed(payload)


def _chunks(path, seals):
    file = io.BytesIO(path.read_bytes())
    for size, crc in (divmod(seal, 2**32) for seal in seals if seal):
        yield unsealed(file.read(size), crc)
