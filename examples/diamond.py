"""Train a policy that gets a diamond in Diamond-v0, from the picture, the inventory and the vitals.

python examples/diamond.py runs/diamond

Run it again after a stop, and it goes on. docs/diamond.md explains the recipe.
"""

import argparse
import math
import os
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, WeightedRandomSampler

import demoreel
from demoreel.collect import Evaluation, Round

ITEMS = (
    "log", "planks", "stick", "crafting_table", "wooden_pickaxe", "cobblestone", "stone_pickaxe",
    "iron_ore", "furnace", "iron_ingot", "iron_pickaxe",
)  # fmt: skip
COUNTS = np.array([1, 2, 3, 4, 6, 8, 11, 16, 20, 146])  # It is told which of these a count reaches.
UP, DOWN = 2, 3
MIRRORED = torch.tensor([0, 1, 2, 3, 5, 4, 6, 7, 9, 8, *range(10, 25)])  # Left and right change.
RECENT, BATCH, TEMPERATURE = 4, 128, 0.7
TEST_SEED = 4_000_000_000  # These seeds are neither trained on nor used to score a round.

Batch = dict[str, Tensor]
Vary = Callable[[Batch], None]


class Senses(gym.Wrapper):
    """Gives the picture, some facts of the inventory and the vitals, and a memory of own actions.

    Other items are left out. A model would use their counts to learn each episode by heart.
    """

    def __init__(self, env: gym.Env, item_names: list[str]) -> None:
        super().__init__(env)
        self.kinds = np.array(
            [[name == item or name.endswith(f"_{item}") for item in ITEMS] for name in item_names]
        ).astype(np.float32)
        self.forget()
        example = self.sensed(env.observation_space.sample())
        self.observation_space = gym.spaces.Dict(
            image=gym.spaces.Box(0, 255, example["image"].shape, np.uint8),
            facts=gym.spaces.Box(0, 1, example["facts"].shape),
            recent=gym.spaces.Box(0, 24, example["recent"].shape, np.int64),
        )

    def forget(self) -> None:
        self.recent = np.zeros((RECENT, *self.action_space.shape), np.int64)
        self.pitch = 0

    def remember(self, action: Any) -> None:
        self.recent = np.array([action, *self.recent[:-1]], np.int64)
        self.pitch = min(max(self.pitch + int(action == DOWN) - int(action == UP), -4), 4)

    def sensed(self, seen: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        facts = [
            ((seen["inventory"] @ self.kinds)[:, None] >= COUNTS).ravel(),
            seen["inventory_max"] @ self.kinds > 0,
            seen["equipped"] @ self.kinds > 0,
            *(seen[vital] for vital in ("health", "hunger", "breath")),
            np.arange(-4, 5) == self.pitch,
        ]
        return {"image": seen["image"], "facts": np.concatenate(facts), "recent": self.recent}

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        seen, info = self.env.reset(**options)
        self.forget()
        return self.sensed(seen), info

    def step(self, action: Any) -> tuple[Any, ...]:
        seen, *rest = self.env.step(action)
        self.remember(action)
        return self.sensed(seen), *rest


def stage(inputs: int, outputs: int, side: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side % 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Model(nn.Module):
    """A small CNN, with a softmax for each component of the action."""

    def __init__(self, sample: Batch, sizes: np.ndarray) -> None:
        super().__init__()
        exists = torch.arange(sizes.max()) < torch.from_numpy(sizes.reshape(-1, 1))
        self.register_buffer("exists", exists.log())
        # Brightness, and two amplified differences of colour, in which ore stands out from stone.
        self.register_buffer("colours", torch.tensor([[0.33, 4, 0], [0.33, -4, 4], [0.33, 0, -4]]))
        facts = sample["obs_facts"].numel() + RECENT * exists.numel()
        seen = sample["obs_image"][0, 0].numel() // 4
        self.facts = nn.Sequential(nn.Linear(facts, 128), nn.ReLU())
        self.early = nn.Sequential(stage(3, 32, 4, 4), stage(32, 64, 3, 2))
        self.focus = nn.Linear(128, 64)  # What it holds decides what it looks for.
        self.late = nn.Sequential(stage(64, 64, 3, 2), nn.Flatten())
        self.head = nn.Sequential(
            nn.Linear(seen + 128, 256), nn.ReLU(), nn.Linear(256, exists.numel())
        )
        self.to(memory_format=torch.channels_last)

    def logits(self, batch: Batch) -> Tensor:
        """Give a score for each sample, component and choice."""
        recent = nn.functional.one_hot(batch["obs_recent"], self.exists.shape[1]).flatten(1)
        facts = self.facts(torch.cat([batch["obs_facts"][:, 0], recent], 1))
        image = batch["obs_image"][:, 0].float()
        image /= image.mean((1, 2, 3), keepdim=True) + 8  # Tunnels are far darker than fields.
        image = ((image.movedim(1, 3) - 1) @ self.colours).clamp_(-1.5, 1.5).movedim(3, 1)
        seen = self.late(self.early(image) * (1 + self.focus(facts)[..., None, None]))
        return self.head(torch.cat([seen, facts], 1)).unflatten(1, self.exists.shape) + self.exists

    def forward(self, batch: Batch, noise: Tensor) -> Tensor:
        """Draw an action. Always taking the likeliest one could repeat a mistake for ever."""
        running = (self.logits(batch) / TEMPERATURE).softmax(-1).cumsum(-1)
        lots = torch.special.ndtr(noise).reshape(len(noise), -1, 1) * running[..., -1:]
        return (running < lots).sum(-1).reshape(noise.shape)


def shift(batch: Batch) -> None:
    """Move the pictures by a pixel, so that the model cannot learn them by heart."""
    batch["obs_image"] = batch["obs_image"].roll(torch.randint(-1, 2, (2,)).tolist(), (-2, -1))


def mirror_and_shift(batch: Batch) -> None:
    half, mirrored = BATCH // 2, MIRRORED.to(batch["step"].device)
    batch["obs_image"][:half] = batch["obs_image"][:half].flip(-1)
    for key in ("obs_recent", "label_actions"):
        batch[key][:half] = mirrored[batch[key][:half]]
    shift(batch)


def rarity(store: demoreel.Store) -> np.ndarray:
    """Weigh each step, so that rare decisions and the policy's mistakes are drawn more often."""
    kinds = []
    for episode in store:
        labels, tried = (episode[f"{who}_actions"].tolist() for who in ("label", "policy"))
        pairs = zip(labels, tried, strict=True)
        is_mistake = (episode.mode == "dagger" and label != own for label, own in pairs)
        kinds += zip(episode["subgoal"], map(str, labels), is_mistake, strict=True)
    counts = Counter(kinds)
    return np.array([counts[kind] for kind in kinds]) ** -0.5


def train(
    store: demoreel.Store, round: int, args: argparse.Namespace, vary: Vary
) -> demoreel.ChunkPolicy:
    """Go on from the last round's weights, on everything that has been collected."""
    keys = ["obs_image", "obs_facts", "obs_recent", "label_actions"]
    data = demoreel.WindowDataset(store, keys=keys)
    torch.manual_seed(args.seed + round)
    model = Model(data[0], store.spec.action_codecs[0].nvec).to(args.device)
    last, path = (args.folder / f"round-{n}.safetensors" for n in (round - 1, round))
    if round or path.exists():
        model.load_state_dict(safetensors.torch.load_file(path if path.exists() else last))
    if not path.exists():
        steps = WeightedRandomSampler(rarity(store), args.updates * BATCH)
        workers = 0 if args.device == "cpu" else args.workers // 2
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, args.updates, pct_start=0.1)
        for batch in DataLoader(data, BATCH, sampler=steps, num_workers=workers):
            vary(batch := {key: values.to(args.device) for key, values in batch.items()})
            logits, labels = model.logits(batch), batch["label_actions"].reshape(BATCH, -1)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits.mT, labels).backward()
            optimiser.step()
            schedule.step()
        weights = {name: each.cpu().contiguous() for name, each in model.state_dict().items()}
        safetensors.torch.save_file(weights, path)
    return demoreel.ChunkPolicy(model.cpu().eval(), data.normalizer)


def make_env(**settings: Any) -> gym.Env:
    env = gym.make("demoreel/Diamond-v0", **settings)
    return Senses(env, env.unwrapped.item_names)


def many(make: Callable[[], gym.Env], episodes: int, workers: int) -> Callable[[], Any]:
    """Give each worker several envs, so that it calls the model once for all of them."""
    return partial(gym.vector.SyncVectorEnv, [make] * min(math.ceil(episodes / workers), 32))


def report(done: Round) -> None:
    rates = " ".join(f"{rate:4.0%}" for rate in done.evaluation.achievement_rates.values())
    print(f"Round {done.index}: {done.labels:>7,} labels, {done.seconds:4.0f} s, {rates}")


def learn(
    make: Callable[[], gym.Env], vary: Vary, args: argparse.Namespace, **teaching: str
) -> demoreel.ChunkPolicy:
    """Run DAgger, or with `--cloning` the same rounds with the teacher playing every step."""
    return demoreel.run_dagger(
        many(make, args.episodes, args.workers),
        args.folder / "store",
        folder=args.folder,
        train=partial(train, args=args, vary=vary),
        rounds=args.rounds,
        episodes=args.episodes,
        attempt_steps=args.steps,
        schedule=lambda round: 1.0 if args.cloning else max(0.5**round, 0.1),
        eval_episodes=args.checks,
        max_steps=2 * args.steps,
        seed=args.seed * 1_000_000,
        workers=args.workers,
        on_round=report,
        **teaching,
    ).policy


def test(make: Callable[[], gym.Env], policy: Any, args: argparse.Namespace) -> Evaluation:
    """Play unseen seeds with no help, up to the env's own step limit."""
    envs = many(make, args.tests, args.workers)
    result = demoreel.evaluate(
        envs, policy, episodes=args.tests, seed=TEST_SEED, workers=args.workers
    )
    for milestone, rate in result.achievement_rates.items():
        print(f"{rate:4.0%} {milestone}")
    return result


def options(description: str = __doc__) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cloning", action="store_true", help="let the teacher play every step")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--episodes", type=int, default=64, help="in each round")
    parser.add_argument("--steps", type=int, default=2000, help="in each of those episodes")
    parser.add_argument("--updates", type=int, default=2500, help="in each round")
    parser.add_argument("--checks", type=int, default=16, help="episodes that score each round")
    parser.add_argument("--tests", type=int, default=100, help="episodes that score the last")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    return parser


def main(args: argparse.Namespace) -> Evaluation | None:
    policy = learn(make_env, mirror_and_shift, args, expert="fair-expert")
    return test(partial(make_env, stop_on_success=True), policy, args) if args.tests else None


if __name__ == "__main__":
    main(options().parse_args())
