"""Labels by docs/store-format.md alone. Like `plain_reader`, it has none of demoreel."""

import math

import numpy as np

_MOUSE, _SLOT = (9, 10, 12, 13), 11


def label_streams(spec, facts, stored):
    """For each recorded step, the stream that is its label, or ""."""
    count = facts["offset"] + facts["length"] + facts["trimmed_end"]
    human, expert = (stored[f"{s}_action_present"][:count] for s in ("human", "expert"))
    own = 0 if facts["imported_from"] else facts["parent_step"] or 0
    alone = facts["mode"] == "agent" and not any(human[own:] + expert[own:])
    alone &= not facts.get("lacks_actions")
    if any(human[own:]) and (facts["mode"] == "dagger" or not all(human[own:])):
        inputs, is_meant = _inputs(spec, stored, count), False
        for step in reversed(range(count)):
            is_meant = human[step] = human[step] and (inputs[step] or is_meant)
    stamp = {} if facts["imported_from"] else facts["relabelled"].get("expert", {})
    reached = range(*stamp.get("steps", (0, count)))
    other = "executed" if alone else ""
    return [
        "human" if human[t] else "expert" if expert[t] and t in reached else other
        for t in range(count)
    ]


def add_model_labels(spec, layers, columns):
    """Give a model's labels to the steps that have no other.

    This reader has no action codecs, so it leaves out `label_actions` unless the model gave them.
    """
    recipe, confidence = layers["model_controls"]["recipe"], columns["model_confidence"]
    same = ["controls", *(["action_space", "action_names"] if spec["controls"] == "action" else [])]
    if any((recipe["actions"].get(key) or None) != (spec.get(key) or None) for key in same):
        return
    least = np.float32(dict(recipe["settings"])["least_confidence"])
    steps = (confidence > 0) & (confidence >= least) & ~columns["label_mask"]
    if not steps.any():
        return
    columns["label_mask"] |= steps
    values = columns["model_controls"].reshape(len(steps), -1)[steps]
    for labels in (rows for name, rows in columns.items() if name.startswith("label_controls")):
        own, values = np.hsplit(values, [labels[0].size])
        labels[steps] = own.reshape(-1, *labels.shape[1:])
    has_codec = recipe["actions"]["action_codecs"] == spec["action_codecs"]
    given = "model_actions" in columns and layers["model_actions"]["recipe"]
    if has_codec and given and given["digest"] == recipe["digest"]:
        columns["label_actions"][steps] = columns["model_actions"][steps]
    else:
        for name in [name for name in columns if name.startswith("label_actions")]:
            del columns[name]


def _inputs(spec, stored, count):
    columns = [rows for name, rows in stored.items() if name.startswith("human_controls")]
    found, total = [], 0
    for step in range(count):
        parts, noted = [rows[step] for rows in columns], stored["human_touched"][step]
        if parts[0] is None:
            total, told = 0, False
        elif spec["controls"] == "minecraft":
            total = total + size if (size := _size(parts[0])) else 0
            told = total >= 1
        else:
            on_page = stored["seen_step"][step] is not None
            told = not _is_idle(spec, parts, columns[0][step - 1] if step else None, on_page)
        found.append(told if noted is None else bool(np.ravel(noted)[0]))
    return found


def _size(controls):
    yaw, pitch, x, y = (controls[at] for at in _MOUSE)
    keys = (v != -(at == _SLOT) for at, v in enumerate(controls) if at not in _MOUSE)
    return math.hypot(yaw, pitch) / 1.2 + math.hypot(x, y) / 0.01 + any(keys)


def _is_idle(spec, parts, before, on_page):
    space, names = spec["action_space"], [name.lower() for name in spec.get("action_names", [])]
    values = [part if isinstance(part, str) else np.ravel(part).tolist() for part in parts]
    named = [[space.get("start", 0) + names.index("noop")]] if "noop" in names else None
    if values == (spec.get("idle_action") or named):
        return True
    if not (on_page and space["type"] == "Box"):
        return False
    low, high = (np.array(space[side], float) for side in ("low", "high"))
    rest = np.broadcast_to(np.clip(0, low, high), len(values[0])).tolist()
    for at, name in enumerate(names):
        if name in ("gripper", "base_mode"):
            rest[at] = None if before is None else before[at]
    return values[0] == rest
