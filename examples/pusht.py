"""Learn PushT from people's demonstrations, with a flow-matching policy over chunks of actions.

    pip install gym-pusht "pymunk<7"
    python examples/pusht.py pusht_cchi_v7_replay.zarr

The data is Diffusion Policy's, and docs/training.md says where to get it. The task is to push a
T-shaped block onto its outline. The state is the pusher's x and y, and the block's x, y and angle.
An action is the point that the pusher moves towards.
"""

import argparse
import itertools
import math
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

import demoreel

Batch = dict[str, Tensor]
HISTORY, CHUNK, WIDTH, FLOW_STEPS = range(-1, 1), 8, 128, 10
GOAL = np.array([0, 0, 256, 256, math.pi / 4])  # The outline. The pusher may be anywhere.
REACH = 40  # A chunk's targets lie about this many pixels from the pusher.


def points(pairs: Tensor) -> Tensor:
    """Turn each x and y into a complex number, so that multiplying rotates the point."""
    return torch.complex(pairs[..., 0], pairs[..., 1])


def pose(state: Tensor) -> tuple[Tensor, Tensor]:
    """Return the block's centre of mass, and its heading."""
    heading = torch.exp(1j * state[..., 4])
    return points(state[..., 2:4]) + 45j * heading, heading


def mirrored(places: Tensor, side: Tensor) -> Tensor:
    """Turn complex points back into x and y, and swap left and right where `side` is -1."""
    return torch.stack([places.real * side, places.imag], -1).flatten(1)


class StateEncoder(nn.Module):
    """Encodes the state relative to the block, since a push works the same wherever it lies."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(48, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the features, and the heading and the side from which they are seen."""
        pusher = points(batch["obs_state"][..., :2])
        block, heading = pose(batch["obs_state"])
        goal, goal_heading = pose(batch["goal_obs_state"])
        offsets = [pusher - block, goal - block, 60j * (goal_heading - heading)]
        motion, middle = 3 * pusher.diff(), 256 + 256j - pusher[:, -1:]
        now = heading[:, -1:]
        places = torch.cat([*(each / heading for each in offsets), motion / now, middle / now], 1)
        # The task is the same in a mirror, which doubles the data.
        side = torch.randn_like(now.real).sign() if self.training else torch.ones_like(now.real)
        seen = mirrored(places, side)
        # The finer scales show the last few pixels, which decide success.
        scales = [seen / 100, torch.tanh(seen / 30), torch.tanh(seen / 8)]
        return self.layers(torch.cat(scales, 1)), now, side


class PixelEncoder(nn.Module):
    """Sees the pictures, the pusher and the goal, but is not told where the block is."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, after in itertools.pairwise([3 * len(HISTORY), 32, 64, 128, 128]):
            layers += [nn.Conv2d(before, after, 3, 2, 1), nn.GroupNorm(8, after), nn.SiLU()]
        self.pictures = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * 6 * 6, WIDTH))
        self.numbers = nn.Linear(2 * len(HISTORY) + 3, WIDTH)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        pictures = batch["obs_img"].permute(0, 1, 4, 2, 3).flatten(1, 2) / 128 - 1
        pusher, goal = batch["obs_state"][..., :2].flatten(1), batch["goal_obs_state"][:, 0, 2:]
        miss = (goal - goal.new_tensor(GOAL[2:])) / goal.new_tensor([8, 8, 0.1])
        features = self.pictures(pictures) + self.numbers(torch.cat([pusher / 256 - 1, miss], 1))
        return features, torch.ones_like(pusher[:, :1]), torch.ones_like(pusher[:, :1])


class Flow(nn.Module):
    """Learns the direction that leads from noise to a chunk of actions."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder, self.first = encoder, nn.Linear(2 * CHUNK + 8, WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH)
            )
            for _ in range(4)
        )
        self.last = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * CHUNK))

    def velocity(self, features: Tensor, chunk: Tensor, time: Tensor) -> Tensor:
        waves = torch.cos(time * math.pi * torch.arange(1, 9).to(time))
        hidden = features + self.first(torch.cat([chunk, waves], 1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.last(hidden)

    def loss(self, batch: Batch) -> Tensor:
        features, heading, side = self.encoder(batch)
        chunk = mirrored(points(batch["label_controls"]) / heading, side) / REACH
        noise, time = torch.randn_like(chunk), torch.rand_like(chunk[:, :1])
        errors = self.velocity(features, noise.lerp(chunk, time), time) - (chunk - noise)
        return (errors.view(-1, CHUNK, 2).square() * batch["weight"][..., None]).mean()

    def forward(self, batch: Batch, noise: Tensor) -> Tensor:
        features, heading, _ = self.encoder(batch)
        chunk = noise.flatten(1) / 2  # Less noise than in training gives steadier pushes.
        for step in range(FLOW_STEPS):
            time = torch.full_like(chunk[:, :1], step / FLOW_STEPS)
            chunk = chunk + self.velocity(features, chunk, time) / FLOW_STEPS
        return torch.view_as_real(points(chunk.view(-1, CHUNK, 2)) * heading * REACH)


def care(episode: demoreel.Episode) -> np.ndarray:
    """Weight each step. The small pushes near the goal decide success, so they count triple."""
    block, heading = pose(torch.from_numpy(episode["obs_state"]))
    goal, goal_heading = pose(torch.from_numpy(GOAL))
    return np.where((block - goal).abs() + 60 * (heading - goal_heading).abs() < 30, 3.0, 1.0)


def windows(store: Any, pixels: bool) -> demoreel.WindowDataset:
    # People stop a few pixels short of the outline. So in training, the goal is the place where
    # they did stop, and each episode shows how to reach a goal exactly. In play, the goal is the
    # outline itself.
    return demoreel.WindowDataset(
        store,
        keys=dict.fromkeys(["obs_state", *["obs_img"] * pixels], HISTORY)
        | {"label_controls": CHUNK},
        pad="edge",
        relative="obs_state",
        goal=demoreel.Goal("obs_state", "end"),
        weights=demoreel.StepWeights(column="care"),
    )


def train(model: Flow, data: demoreel.WindowDataset, updates: int) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    optimiser = torch.optim.AdamW(model.to(device).parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, updates, pct_start=0.05)
    loader = DataLoader(data, batch_sampler=demoreel.WindowSampler(data, 256))
    batches = (batch for _ in itertools.count() for batch in loader)
    for batch in tqdm(itertools.islice(batches, updates), "Training", updates, disable=None):
        optimiser.zero_grad()
        model.loss({key: values.to(device) for key, values in batch.items()}).backward()
        optimiser.step()
        schedule.step()


def make_env(pixels: bool) -> gym.Env[Any, Any]:
    """Make the env, with its observations under the names that they have in the data."""
    if not pixels:
        return gym.make("gym_pusht:gym_pusht/PushT-v0", obs_type="state")
    env = gym.make("gym_pusht:gym_pusht/PushT-v0", obs_type="pixels_agent_pos")
    space = gym.spaces.Dict(
        img=env.observation_space["pixels"], state=gym.spaces.Box(0, 512, (5,), float)
    )
    return gym.wrappers.TransformObservation(
        env, lambda seen: {"img": seen["pixels"], "state": np.pad(seen["agent_pos"], (0, 3))}, space
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="the demonstrations, as a Zarr folder")
    parser.add_argument("--folder", type=Path, default=Path("pusht"), help="for the output")
    parser.add_argument("--pixels", action="store_true", help="learn from pictures; use a GPU")
    parser.add_argument("--updates", type=int, default=20_000)
    parser.add_argument("--episodes", type=int, default=200, help="how many to evaluate on")
    parser.add_argument("--videos", help="a folder for a video of each evaluated episode")
    parser.add_argument("--seed", type=int, default=0, help="the seed for training")
    args = parser.parse_args()

    store = args.folder / ("pixels" if args.pixels else "state")
    demoreel.import_episodes(args.source, store, video=args.pixels, played_by="human")
    demoreel.annotate(store, "care", care)
    data = windows(store, args.pixels)

    torch.manual_seed(args.seed)
    model = Flow(PixelEncoder() if args.pixels else StateEncoder())
    train(model, data, args.updates)
    torch.save(model.state_dict(), f"{store}.pt")
    data.normalizer.save(f"{store}.json")

    policy = demoreel.ChunkPolicy(model, data.normalizer, execute=4, goal=GOAL)
    envs = gym.vector.SyncVectorEnv([lambda: make_env(args.pixels)] * min(args.episodes, 50))
    result = demoreel.evaluate(envs, policy, episodes=args.episodes, videos=args.videos)
    print(
        "Best reward: {:.3f} ({:.3f} to {:.3f})".format(
            result.mean_best_reward, *result.best_reward_interval
        )
    )
    print(
        "Success: {:.1%} ({:.1%} to {:.1%})".format(result.success_rate, *result.success_interval)
    )


if __name__ == "__main__":
    main()
