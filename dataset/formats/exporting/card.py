"""The dataset card: a README that says what an export holds, and who or what played."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import yaml

from demoreel.dataset.formats.exporting.contents import CARD, MANIFEST
from demoreel.dataset.formats.exporting.image_files import extension, image_file, pictures_of
from demoreel.dataset.formats.exporting.job import ExportJob, folder_of
from demoreel.dataset.formats.exporting.markdown import code, printable, table
from demoreel.dataset.formats.exporting.players import PlayerCounts, players_of
from demoreel.dataset.formats.exporting.reading import episodes_of
from demoreel.dataset.storage.checksums import list_file
from demoreel.dataset.store import Store
from demoreel.schemas.codecs import ActionCodec
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import ending_in_words
from demoreel.schemas.layers import MODEL_CONFIDENCE, MODEL_CONTROLS
from demoreel.schemas.schemes import Scheme
from demoreel.schemas.spec import Spec

_MOST_LISTED = 12
_PREVIEW_EPISODES, _PREVIEW_FRAMES = 3, 5
_FACTS = {"Env": "env_id", "Task": "task", "Mode": "mode", "Ending": "end_reason", "Tag": "tags"}
_FACTS["Imported from"] = "imported_from"
_CURATED = {"expert": "labelled by an expert", "rewards": "given new rewards"}
# The Hub refuses a card whose licence it does not know, unless that is called "other".
_HUB_LICENSES = re.compile(
    r"mit|apache-2\.0|bsd-[23]-clause|[al]?gpl-3\.0|cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0"
    r"|cdla-permissive-2\.0|odbl|odc-by|pddl|unlicense"
)
_LABELS = (
    "`*_controls` are continuous and exact, and `*_actions` are the same through the action codec. "
    "Train on `label_controls` or `label_actions` where `label_mask` is true. A label is the "
    "human's where they meant one, else the expert's, else what a policy did when it played alone."
)


def write_card(
    job: ExportJob,
    header: Mapping[str, Any],
    example: str,
    layout: str,
    columns: Mapping[str, Column],
    images: Collection[Column] = (),
) -> None:
    """`header` has the YAML's `configs`, `tags` and `dataset_info`.

    `columns` go by their exported names.
    """
    store, players = job.store, players_of(job.store)
    sections = {
        "Preview": _preview(job),
        "Loading": f"```python\n{example}```",
        "Who played": _who_played(players),
        "Licence": code(job.asked.license) if job.asked.license else "None was stated.",
        "Episodes": "\n\n".join([_splits(job), *_facts(store)]),
        "Actions": "\n\n".join(_actions(store.spec)),
        "Columns": f"{_LABELS}\n\n{layout}\n\n{_columns(columns, images)}",
    }
    parts = [
        f"---\n{yaml.safe_dump(_header(job, header), sort_keys=False, width=2**20)}---",
        f"# {code(job.target.name)}",
        f"Demonstrations for imitation learning, exported by demoreel. Episodes: {len(store):,}. "
        f"Steps: {store.lengths.sum():,}. Played by: {', '.join(players.kinds)}."
        + model_labelled(store),
        *(f"## {title}\n\n{body}" for title, body in sections.items() if body),
    ]
    job.path(CARD).write_bytes("\n\n".join(parts).encode() + b"\n")


def model_labelled(store: Store) -> str:
    """Whoever reads only the first lines must learn that some actions are guesses."""
    videos = store.where("lacks_actions") if MODEL_CONTROLS in store.spec.columns else ()
    if not (count := sum(bool(episode.labelling_model) for episode in videos)):
        return ""
    return (
        f" Model-labelled episodes: {count:,}. Their actions were not recorded. A model has "
        f"inferred them from the video, and {code(MODEL_CONFIDENCE)} says how sure it was."
    )


def held_out_apart(job: ExportJob) -> str:
    """A sentence for the layout of a format whose held-out splits are datasets of their own."""
    folders = " and ".join(code(folder_of(split)) for split in job.splits if folder_of(split))
    return folders and f" Held-out episodes are in {folders}, as a dataset for each split."


def _header(job: ExportJob, more: Mapping[str, Any]) -> dict[str, Any]:
    header: dict[str, Any] = {"pretty_name": printable(job.target.name)}
    if job.asked.license and _HUB_LICENSES.fullmatch(job.asked.license.lower()):
        header["license"] = job.asked.license.lower()
    elif job.asked.license:
        header |= {"license": "other", "license_name": _license_name(job.asked.license)}
    game = [] if job.store.spec.controls_are_actions else [printable(job.store.spec.controls)]
    tags = ["demoreel", "imitation-learning", *game, *more.get("tags", ())]
    header |= {"task_categories": ["reinforcement-learning"], "tags": tags}
    if configs := more.get("configs"):
        # `datasets` caches a folder by its name and its configs, whatever its files hold.
        described = {"description": f"Contents {_digest(job.folder)}"}
        header["configs"] = [config | described for config in configs]
    return header | {key: more[key] for key in more.keys() & {"dataset_info"}}


def _license_name(license: str) -> str:
    """The Hub wants one with "other", in lower-case letters, digits, dots and hyphens."""
    return re.sub(r"[^a-z0-9.]+", "-", license.lower())[:60].strip("-.") or "custom"


def _digest(folder: Path) -> str:
    digest = hashlib.blake2b(digest_size=8)
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        digest.update("".join(list_file(path).checksums).encode())
    return digest.hexdigest()


def _preview(job: ExportJob) -> str:
    """Frames from the start to the end of a few episodes. JPEG is copied, as everywhere."""
    store = job.store
    pictures = sorted(pictures_of(store.spec), key=lambda column: -column.nbytes)
    if not pictures:
        return ""
    column = next((column for column in pictures if column.is_image), pictures[0])
    rows = []
    for episode in episodes_of(store.select(_spread(len(store) - 1, _PREVIEW_EPISODES))):
        steps = _spread(episode.observation_count - 1, _PREVIEW_FRAMES)
        cells = [code(episode.id)]
        for step in steps:
            name = f"preview/{episode.id}-{step}.{extension(store.spec, column)}"
            job.path(name).write_bytes(image_file(episode, column, step))
            cells.append(f"![Step {step}]({name})")
        rows.append(cells + [""] * (_PREVIEW_FRAMES - len(steps)))
    return table(["Episode", "Start", *[""] * (_PREVIEW_FRAMES - 2), "End"], rows)


def _spread(last: int, most: int) -> list[int]:
    return sorted({round(place) for place in np.linspace(0, last, most).tolist()})


def _who_played(players: PlayerCounts) -> str:
    everyone = [player for player, _ in (players.played + players.labelled).most_common()]
    named, others = everyone[:_MOST_LISTED], everyone[_MOST_LISTED:]
    groups = [(p.kind, code(p.name) if p.name else "", [p]) for p in named]
    for kind in dict.fromkeys(player.kind for player in others):
        group = [player for player in others if player.kind == kind]
        groups.append((kind, f"{len(group):,} more", group))
    tallies = players.played, players.labelled
    rows = [
        (kind, name, *(sum(tally[player] for player in group) for tally in tallies))
        for kind, name, group in groups
    ]
    lines = [table(["Player", "Name", "Steps played", "Steps labelled"], rows)]
    if {player.kind for player in everyone}.isdisjoint({"human", "not recorded"}):
        lines.append("No step was played or labelled by a human.")
    if unlabelled := players.played.total() - players.labelled.total():
        lines.append(f"Steps with no label, where `label_mask` is false: {unlabelled:,}.")
    return "\n\n".join(lines)


def _splits(job: ExportJob) -> str:
    rows = []
    for split, view in job.splits.items():
        outcomes = Counter(view._fact("success").to_pylist())
        counts = (outcomes[outcome] for outcome in (True, False, None))
        rows.append((split, len(view), int(view.lengths.sum()), *counts))
    return table(["Split", "Episodes", "Steps", "Succeeded", "Failed", "No outcome"], rows)


def _facts(store: Store) -> Iterator[str]:
    tallies = {title: Counter[str]() for title in _FACTS}
    lossy, curated = set[str](), Counter[str]()
    for episode in store:
        for title, fact in _FACTS.items():
            value = getattr(episode, fact)
            if fact == "end_reason":
                value = ending_in_words(value, episode.success)
            tallies[title].update(filter(None, value if fact == "tags" else [value]))
        lossy.update(episode.lossy_columns)
        curated.update(_CURATED.get(what, "relabelled") for what in episode.relabelled)
        curated["trimmed"] += len(episode) < episode.recorded_length
    listed = [(title, _commonest(tally)) for title, tally in tallies.items() if tally]
    yield table(["Fact", "Episodes with each value"], listed)
    if lossy:
        yield f"These have been through a lossy codec: {', '.join(map(code, sorted(lossy)))}."
    if sparse := {name for names in store._values("sparse_columns") for name in names}:
        yield (
            f"These are absent at some steps: {', '.join(map(code, sorted(sparse)))}. The column "
            "`absent` lists them there, and a picture is then black."
        )
    for recipe in store.spec.layers:
        yield f"{code(recipe.name)} was computed after recording, by {code(recipe.by)}."
    if omitted := store.spec.frames.omitted_columns:
        yield f"These were not kept: {', '.join(map(code, omitted))}."
    yield from (f"Episodes {how} after recording: {n:,}." for how, n in curated.items() if n)


def _commonest(values: Counter[str]) -> str:
    listed = [f"{code(value)} ({number:,})" for value, number in values.most_common(_MOST_LISTED)]
    more = len(values) - len(listed)
    return ", ".join([*listed, *([f"and {more:,} more"] if more else [])])


def _actions(spec: Spec) -> Iterator[str]:
    spaces = [(code(leaf.column("actions")), code(leaf.space)) for leaf in spec.action_leaves]
    yield table(["Given to the env", "Space"], spaces) if spaces else "These episodes have none."
    if names := spec.scheme and spec.scheme.names:
        yield f"The {len(names)} controls, in order: {', '.join(map(code, names))}."
    rows = []
    for leaf, codec in zip(spec.control_leaves, spec.action_codecs, strict=True):
        if isinstance(codec, ActionCodec):
            settings = msgspec.structs.asdict(codec).items()
            shown = (
                ", ".join(
                    code(f"{name}={value}")
                    for name, value in settings
                    if not isinstance(value, Scheme)
                )
                or "none"
            )
            column, choices = code(leaf.column("label_actions")), code(codec.nvec.tolist())
            rows.append((column, code(codec.name), shown, choices))
    if rows:
        yield table(["Discretised", "Action codec", "Settings", "Choices"], rows)
    yield f"`{MANIFEST}` has the spaces and the codecs' settings in full."


def _columns(columns: Mapping[str, Column], images: Collection[Column]) -> str:
    rows = [
        (code(name), "image" if c in images else c.type, " x ".join(map(str, c.shape)))
        for name, c in columns.items()
    ]
    return table(["Column", "Type", "Shape"], rows)
