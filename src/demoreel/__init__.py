"""Record demonstrations safely, serve them to PyTorch, and prove that they replay.

Importing demoreel registers its Gymnasium envs. All else loads when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from demoreel.registration import register_envs

if TYPE_CHECKING:
    from demoreel.collect.baseline.policy import load_policy
    from demoreel.collect.baseline.training import train_baseline
    from demoreel.collect.dagger.loop import run_dagger
    from demoreel.collect.decision import Decision
    from demoreel.collect.envs import make_env
    from demoreel.collect.evaluation import evaluate
    from demoreel.collect.recorder import Recorder
    from demoreel.collect.rollout import collect_episodes
    from demoreel.collect.vector.recorder import VectorRecorder
    from demoreel.collect.window import GameWindow
    from demoreel.dataset.check import check
    from demoreel.dataset.convert import convert
    from demoreel.dataset.curation.compaction import compact
    from demoreel.dataset.curation.curator import Curator
    from demoreel.dataset.curation.garbage import find_garbage
    from demoreel.dataset.curation.merging import merge
    from demoreel.dataset.hub.pushing import push
    from demoreel.dataset.importers import import_episodes
    from demoreel.dataset.loading.samplers import StreamSampler, WindowSampler
    from demoreel.dataset.loading.weights import StepWeights
    from demoreel.dataset.loading.windows import WindowDataset
    from demoreel.dataset.recovery import recover
    from demoreel.dataset.repair import repair
    from demoreel.dataset.store import Store
    from demoreel.dataset.store import open_store as open
    from demoreel.dataset.versions import history
    from demoreel.minestudio import MineStudioCallback
    from demoreel.relabelling import relabel
    from demoreel.replay.audit.findings import audit
    from demoreel.replay.branching import branch
    from demoreel.replay.drift import replay_actions
    from demoreel.replay.export import export_episodes
    from demoreel.replay.rendering import render
    from demoreel.replay.verify import replay_episodes
    from demoreel.replay.video import write_video
    from demoreel.schemas.codecs import action_codec
    from demoreel.schemas.controls import Controls
    from demoreel.schemas.episode import Episode
    from demoreel.schemas.errors import (
        DamageError,
        DemoreelError,
        InputError,
        RolloutError,
        StoreError,
    )
    from demoreel.schemas.frames import frame_codec
    from demoreel.web.play import PlayPage
    from demoreel.web.review.page import ReviewPage

_HOMES = {
    "Controls": "schemas.controls",
    "Curator": "dataset.curation.curator",
    "DamageError": "schemas.errors",
    "Decision": "collect.decision",
    "DemoreelError": "schemas.errors",
    "Episode": "schemas.episode",
    "GameWindow": "collect.window",
    "InputError": "schemas.errors",
    "MineStudioCallback": "minestudio",
    "PlayPage": "web.play",
    "Recorder": "collect.recorder",
    "ReviewPage": "web.review.page",
    "RolloutError": "schemas.errors",
    "StepWeights": "dataset.loading.weights",
    "Store": "dataset.store",
    "StoreError": "schemas.errors",
    "StreamSampler": "dataset.loading.samplers",
    "VectorRecorder": "collect.vector.recorder",
    "WindowDataset": "dataset.loading.windows",
    "WindowSampler": "dataset.loading.samplers",
    "action_codec": "schemas.codecs",
    "audit": "replay.audit.findings",
    "branch": "replay.branching",
    "check": "dataset.check",
    "collect_episodes": "collect.rollout",
    "compact": "dataset.curation.compaction",
    "convert": "dataset.convert",
    "evaluate": "collect.evaluation",
    "export_episodes": "replay.export",
    "find_garbage": "dataset.curation.garbage",
    "frame_codec": "schemas.frames",
    "history": "dataset.versions",
    "import_episodes": "dataset.importers",
    "load_policy": "collect.baseline.policy",
    "make_env": "collect.envs",
    "merge": "dataset.curation.merging",
    "open": "dataset.store",
    "push": "dataset.hub.pushing",
    "recover": "dataset.recovery",
    "relabel": "relabelling",
    "render": "replay.rendering",
    "repair": "dataset.repair",
    "replay_actions": "replay.drift",
    "replay_episodes": "replay.verify",
    "run_dagger": "collect.dagger.loop",
    "train_baseline": "collect.baseline.training",
    "write_video": "replay.video",
}

__all__ = [
    "Controls",
    "Curator",
    "DamageError",
    "Decision",
    "DemoreelError",
    "Episode",
    "GameWindow",
    "InputError",
    "MineStudioCallback",
    "PlayPage",
    "Recorder",
    "ReviewPage",
    "RolloutError",
    "StepWeights",
    "Store",
    "StoreError",
    "StreamSampler",
    "VectorRecorder",
    "WindowDataset",
    "WindowSampler",
    "action_codec",
    "audit",
    "branch",
    "check",
    "collect_episodes",
    "compact",
    "convert",
    "evaluate",
    "export_episodes",
    "find_garbage",
    "frame_codec",
    "history",
    "import_episodes",
    "load_policy",
    "make_env",
    "merge",
    "open",
    "push",
    "recover",
    "relabel",
    "render",
    "repair",
    "replay_actions",
    "replay_episodes",
    "run_dagger",
    "train_baseline",
    "write_video",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("demoreel")
    if name in ("collect", "schemas", "sim"):
        return import_module(f"demoreel.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'demoreel' has no attribute {name!r}")
    home = import_module(f"demoreel.{_HOMES[name]}")
    return getattr(home, "open_store" if name == "open" else name)


def __dir__() -> list[str]:
    return __all__


register_envs()
