"""Behaviour cloning on Wood-v0, in a plain PyTorch loop.

python examples/behaviour_cloning.py data/wood --episodes 100 --epochs 5
"""

import argparse
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

import demoreel


class Model(nn.Module):
    """Maps 64x64 frames to the logits of each component of an action."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        self.sizes = sizes
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, 32, 4, stride=4), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(64 * 4 * 4, 256), nn.ReLU(), nn.Linear(256, sum(sizes))),
        )

    def forward(self, frames: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.layers(frames.permute(0, 3, 1, 2) / 127.5 - 1).split(self.sizes, dim=1)

    @torch.no_grad()
    def labels_for(self, observation: dict[str, np.ndarray]) -> list[int]:
        heads = self(torch.from_numpy(observation["rgb"])[None])
        return [int(torch.multinomial(logits.softmax(1), 1)) for logits in heads]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument(
        "--episodes", type=int, default=100, help="How many to collect, if there is no store."
    )
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--eval-episodes", type=int, default=10)
    given = parser.parse_args()

    env = gym.make("demoreel/Wood-v0")
    if not given.store.exists():
        demoreel.collect_episodes(
            env, given.store, policy="expert", episodes=given.episodes, seed=0
        )

    data = demoreel.WindowDataset(given.store, keys=["obs_rgb", "label_actions"], skip="unlabelled")
    loader = DataLoader(data, batch_sampler=demoreel.WindowSampler(data, batch_size=64, seed=0))

    torch.manual_seed(0)
    model = Model(data.spec.action_codecs[0].nvec.tolist())
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for epoch in range(given.epochs):
        losses = []
        for batch in loader:
            frames, actions = batch["obs_rgb"][:, 0], batch["label_actions"][:, 0]
            loss = sum(map(nn.functional.cross_entropy, model(frames), actions.T))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: loss {np.mean(losses):.3f}")

    def policy(observation: dict[str, np.ndarray]) -> demoreel.Controls:
        return data.spec.env_action(model.labels_for(observation), observation)

    result = demoreel.evaluate(env, policy, episodes=given.eval_episodes)
    print(f"{result.mean_return:.2f} logs an episode, {result.success_rate:.0%} success")


if __name__ == "__main__":
    main()
