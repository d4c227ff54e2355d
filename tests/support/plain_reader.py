"""Reads a store by docs/store-format.md alone, to show that the page is enough.

It must import nothing of demoreel. What it needs and the page lacks belongs on the page.
"""

import copy
import hashlib
import json
import math
import re
import struct
from base64 import b64decode
from urllib.parse import quote

import google_crc32c
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from plain_reader_frames import decoded
from plain_reader_labels import add_model_labels, label_streams

STREAMS = ("policy", "human", "expert", "executed")
_OPTIONAL = ("timestamp", "absent", "help_asked", "seen_step", "goal", "human_touched")
_BLOCK = 256 * 1024
_SINCE_FORMAT_2 = {"fps": None, "withheld_steps": 0, "lacks_actions": False, "sparse_columns": []}
_UNEDITED = {"tags": [], "note": None, "captions": [], "offset": 0, "trimmed_end": 0}
_UNEDITED |= {"relabelled": {}, "dropped": False}
_ACTION_SHAPES = {"fine": (20,), "survival": (15,), "vpt": (2,), "diamond": ()}
_TAGS = {
    "$float": float,
    "$int": lambda text: int(text, 16),
    "$tuple": tuple,
    "$dict": dict,
    "$bytes": b64decode,
    "$str": lambda text: b64decode(text).decode(errors="surrogatepass"),
    "$array": lambda parts: np.frombuffer(b64decode(parts[2]), parts[0]).reshape(parts[1]),
    "$repr": str,
    "$withheld": str,
}


class RefusedError(Exception):
    """The store is not as the page says."""


def require(holds, what):
    if not holds:
        raise RefusedError(what)


def checksum(data):
    return f"{google_crc32c.value(data):08x}"


def unsealed(data, crc=None):
    """Without the checksum that ends it, which must also be `crc` if that is given."""
    body, stated = data[:-4], int.from_bytes(data[-4:], "little")
    require(google_crc32c.value(body) == stated and crc in (None, stated), "a checksum")
    return body


def read_store(store, version=None, dropped=False):
    """The facts and the columns of each episode, in order."""
    spec, episodes = read_log(store, version)
    acting = _with_actions(spec, episodes)
    chosen = [(facts.pop("place"), facts) for facts in episodes if facts.pop("dropped") == dropped]
    found = [
        (facts, served(acting, facts, _stored(store, spec, facts, at))) for at, facts in chosen
    ]
    for facts, columns in found:
        layers = facts.pop("layers")
        for name, layer in sorted(layers.items()):
            if "place" not in layer:
                facts[name] = layer.get("value")
            elif (rows := _layer_rows(store, name, layer, facts)) is not None:
                columns[name] = rows
        if facts["lacks_actions"] and {"model_controls", "model_confidence"} <= columns.keys():
            add_model_labels(acting, layers, columns)
    return found


def _with_actions(spec, episodes):
    """A store that has no action space takes that of its latest model's labels."""
    layers = filter(None, (facts["layers"].get("model_controls") for facts in episodes))
    recipes = sorted((layer["recipe"] for layer in layers), key=lambda recipe: recipe["at"])
    return spec | recipes[-1]["actions"] if recipes and not _leaves(spec["action_space"]) else spec


def _layer_rows(store, name, layer, facts):
    """None unless it covers the steps that are shown."""
    recipe, place, (start, stop) = layer["recipe"], layer["place"], layer["steps"]
    if not start <= facts["offset"] <= stop - facts["length"]:
        return None
    folder, kind, shape = store / "shards" / place["shard"], recipe["type"], recipe.get("shape", [])
    if listed := place["files"].get("steps.parquet"):
        data = _verified(folder / "steps.parquet", listed)
        rows = pq.read_table(pa.BufferReader(data), use_threads=False)[name].to_pylist()
    else:
        file = f"arrays.zarr/{file_name(name)}/c" + ".0" * (1 + len(shape))
        chunks = _chunks(folder / file, place["files"][file], place["shard_rows"])
        rows = [decoded(chunk, "lossless", kind, shape)[0] for chunk in chunks]
    count = facts["length"] + (recipe.get("per_observation", False) and _has_final(facts))
    return _array(name, rows[place["first_row"] + facts["offset"] - start :][:count], kind, shape)


def _has_final(facts):
    return not facts["lacks_final_observation"] or facts["trimmed_end"] > 0


def read_log(store, version=None):
    """The spec, and each episode's facts with `dropped` and `place`."""
    latest = max(int(path.stem) for path in store.glob("log/[0-9]*.json"))
    commits = [_commit(store, number) for number in range(1, latest + 1)]
    removed = {shard for commit in commits for shard in commit.get("remove", [])}
    episodes, shown = {}, {}
    for commit in commits:
        _apply(commit, episodes)
        if commit["version"] == (version or latest):
            shown = copy.deepcopy(episodes)
        for key, facts in shown.items():  # Only relabelling changes the rows that a move copies.
            is_same = facts["relabelled"] == episodes[key]["relabelled"]
            if facts["place"]["shard"] in removed and is_same:
                facts["place"] = episodes[key]["place"]
    gone = [shown.pop(key) for key in list(shown) if shown[key]["place"]["shard"] in removed]
    require(all(facts["dropped"] for facts in gone), "a version that gc has taken")
    return commits[0]["spec"], list(shown.values())


def _apply(commit, episodes):
    for record, place in _placed(commit.get("add", [])):
        own = {"dropped": False, "place": place, "layers": {}}
        facts = episodes[record["id"]] = _SINCE_FORMAT_2 | record | own
        ticks = facts["ticks_per_step"]
        facts["fps"] = facts["fps"] or (20 / ticks if ticks else facts["metadata"].get("fps"))
    for record, place in _placed(commit.get("repack", [])):
        episodes[record["id"]]["place"] = place
    for record in commit.get("records", []):
        episodes[record["id"]] |= record
    for edit in commit.get("edits", []):
        facts = episodes[edit["id"]]
        if "uncaptioned" in edit:
            kept = [caption for caption in facts["captions"] if caption not in edit["uncaptioned"]]
            captions = sorted(kept + edit.get("captions", []), key=lambda c: tuple(c.values()))
            edit = edit | {"captions": captions}
        facts |= _UNEDITED | edit | {"place": edit.get("place") or facts["place"]}
    for attachment in commit.get("layers", []):
        layers = episodes[attachment["id"]]["layers"]
        layers.pop(attachment["name"], None)
        layers |= {attachment["name"]: attachment["layer"]} if attachment["layer"] else {}


def _commit(store, number):
    data = (store / f"log/{number:012}.json").read_bytes()
    entry = re.fullmatch(rb'\{"checksum":"([0-9a-f]{8})","commit":(.*)\}', data, re.DOTALL)
    require(entry and entry[1].decode() == checksum(entry[2]), f"entry {number}")
    commit = json.loads(entry[2])
    require(commit["format"] in (1, 2) and commit["version"] == number, f"entry {number}")
    return commit


def _placed(shards):
    for shard in shards:
        row = padding = 0
        for record in shard["episodes"]:
            where = {"shard": shard["id"], "files": shard["files"]}
            yield record, where | {"first_row": row, "padding": [padding]}
            row += _rows(record)
            padding += -_rows(record) % shard.get("group", 1)


def file_name(column):
    name = quote(column, safe="")
    digest = hashlib.sha256(name.encode()).hexdigest()
    return name if len(name) <= 248 else f"{name[:100]}~{digest[:16]}"


def _rows(facts):
    return facts["offset"] + facts["length"] + facts["trimmed_end"] + 1


def _leaves(space, suffix=""):
    """The end of each one's column name, with its type and shape."""
    if space["type"] not in ("Dict", "Tuple"):
        return {suffix: (space.get("dtype", "text"), tuple(space.get("shape", ())))}
    parts = space["items"] if space["type"] == "Dict" else enumerate(space["spaces"])
    return {k: v for key, part in parts for k, v in _leaves(part, f"{suffix}_{key}").items()}


def _scalars(**types):
    return {name: (kind, ()) for name, kind in types.items()}


def layout(spec):
    """The type and shape of each column: of an observation, of a step, and made from controls."""
    space, frames = spec["action_space"], spec["frames"]
    given, actions = _leaves(spec["observation_space"]), _leaves(space)
    omitted = frames.get("columns", []) if frames["name"] == "none" else []
    observed = {f"obs{key}": kind for key, kind in given.items() if f"obs{key}" not in omitted}
    observed |= _scalars(tick="int64", wall_time="float64", state_hash="text", info="json")
    observed |= {f"checksum{key}": ("uint32", ()) for key in given if f"obs{key}" in omitted}
    if spec.get("has_action_mask"):
        choices = np.broadcast_to(space.get("nvec") or space["n"], space["shape"]).sum()
        observed["action_mask"] = "bool", (choices,)

    observed |= _scalars(timestamp="float64", absent="json")
    fields = len(spec["scheme"]["fields"]) if spec.get("scheme") else 16
    controls = actions if spec["controls"] == "action" else {"": ("float32", (fields,))}
    stepped = {f"actions{key}": kind for key, kind in actions.items()}
    stepped |= {f"{s}_controls{key}": kind for s in STREAMS for key, kind in controls.items()}
    made = _scalars(human_action_present="bool", expert_action_present="bool")
    for (key, (_, shape)), codec in zip(controls.items(), spec["action_codecs"], strict=True):
        kind = ("int64", _ACTION_SHAPES.get(codec["name"], shape)) if codec else ("text", ())
        if codec and codec["name"] == "levels":
            kind = "int64", (fields + sum(f["kind"] == "delta" for f in spec["scheme"]["fields"]),)
        is_given = codec and codec["name"] == "diamond"
        (stepped if is_given else made).update({f"{s}_actions{key}": kind for s in STREAMS})
    stepped |= _scalars(control_source="text", rewards="float64")
    stepped |= _scalars(terminated="bool", truncated="bool", subgoal="text")
    stepped |= _scalars(commands="json", commands_after="json", events="json", reward_terms="json")
    stepped |= _scalars(help_asked="bool", seen_step="int64", goal="json", human_touched="int8")
    return observed, stepped, made


def _stored(store, spec, facts, place):
    """Each column's rows, hidden ones too. An absent value is None."""
    folder, first, count = store / "shards" / place["shard"], place["first_row"], _rows(facts)
    listed = place["files"]
    files = {n: _verified(folder / n, listed[n]) for n in listed if n.endswith(("parquet", "json"))}
    table = pq.read_table(pa.BufferReader(files["steps.parquet"]), use_threads=False)
    stored = table.slice(first, count).to_pydict()
    require(stored.pop("episode_id") == [facts["id"]] * count, "the episode's rows")
    require(stored.pop("step") == list(range(count)), "the episode's rows")
    for name, (kind, shape) in layout(spec)[0].items():
        if name not in stored and name not in _OPTIONAL:
            array, (codec, group) = f"arrays.zarr/{file_name(name)}", codec_of(spec, name)
            rows = json.loads(files[f"{array}/zarr.json"])["shape"][0]
            file = f"{array}/c" + ".0" * (1 + len(shape))
            start = first + (place.get("padding", [0])[0] if codec == "video" else 0)
            chunks = _chunks(folder / file, listed[file], math.ceil(rows / group))
            chunks = chunks[start // group : math.ceil((start + count) / group)]
            stored[name] = [f for c in filter(None, chunks) for f in decoded(c, codec, kind, shape)]
    return stored


def _verified(path, listed):
    data = path.read_bytes()
    blocks = [data[at : at + _BLOCK] for at in range(0, len(data), _BLOCK)]
    require(listed == {"size": len(data), "checksums": list(map(checksum, blocks))}, path)
    return data


def _chunks(path, listed, count):
    data = path.read_bytes()
    index, repeated = unsealed(data[-16 * count - 4 :]), data[-20 * count - 4 : -16 * count - 4]
    require(listed == {"size": len(data), "checksums": [checksum(repeated + index)]}, path)
    spans = zip(struct.iter_unpack("<QQ", index), struct.iter_unpack("<I", repeated), strict=True)
    chunks, last = [], None
    for (at, size), (crc,) in spans:
        chunks.append(None if at == last else unsealed(data[at : at + size], crc))
        last = at
    return chunks


def codec_of(spec, name):
    """A Zarr column's codec, and the frames in one of its chunks."""
    frames = spec["frames"]
    applies = name in frames.get("columns", [])
    exact = "predicted" if name in frames.get("predicted", []) else "lossless"
    return (frames["name"], frames.get("group", 1)) if applies else (exact, 1)


def served(spec, facts, stored):
    """The rows that the episode shows, as arrays, with the columns that are not stored."""
    observed, stepped, made = layout(spec)
    kinds, first, length = observed | stepped | made, facts["offset"], facts["length"]
    has_final = _has_final(facts)
    # A store that has taken its action space from a model's labels stores no actions.
    unstored = [*stepped, *made] if facts.get("lacks_actions") else []
    stored = {name: [None] * _rows(facts) for name in (*_OPTIONAL, *unstored)} | stored
    rows = {
        name: values[first : first + length + (name in observed and has_final)]
        for name, values in stored.items()
        if name in kinds
    }
    columns = {name: _array(name, values, *kinds[name]) for name, values in rows.items()}
    columns["seen_step"] = np.maximum(columns["seen_step"] - first, -1)

    sources = np.array(label_streams(spec, facts, stored)[first : first + length])
    columns["label_mask"] = sources != ""
    for end in [name.removeprefix("executed") for name in rows if name.startswith("executed_")]:
        labels = [rows[s + end][step] if s else None for step, s in enumerate(sources)]
        columns["label" + end] = _array("label" + end, labels, *kinds["executed" + end])

    columns["caption"] = np.full(length, None)
    for caption in sorted(facts["captions"], key=lambda c: c["start"] - c["stop"]):
        columns["caption"][caption["start"] : caption["stop"]] = caption["text"]
    return columns


def _array(name, values, kind, shape):
    dtype = np.dtype(object if kind in ("text", "json") else kind)
    absent = {"f": np.nan, "i": -1, "O": None}.get(dtype.kind, name == "action_mask")
    array = np.full((len(values), *shape), absent, dtype)
    for row, value in enumerate(values):
        if value is not None and kind == "json":
            array[row] = json.loads(value, object_hook=_untagged)
        elif value is not None:
            array[row] = value if kind == "text" else np.asarray(value, dtype).reshape(shape)
    return array


def _untagged(value):
    key = next(iter(value), None)
    return _TAGS[key](value[key]) if key in _TAGS else value
