"""DAgger with a model, an expert and a training function of your own, on CartPole.

python examples/dagger_own_model.py data/cartpole
"""

import argparse

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import demoreel
from demoreel.collect import Round
from demoreel.schemas import Policy


def expert(observation: np.ndarray) -> int:
    """Push the cart to where the pole is falling."""
    return int(observation @ [0.1, 0.3, 3.0, 0.8] > 0)


def train(store: demoreel.Store, round: int) -> Policy:
    """Train on all the data so far. DAgger calls this after each round, and when it resumes."""
    steps = demoreel.WindowDataset(store, keys=["obs", "label_actions"], skip="unlabelled")[:]
    observations, labels = steps["obs"][:, 0], steps["label_actions"][:, 0]
    torch.manual_seed(round)
    model = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 2))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(200):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(observations), labels).backward()
        optimiser.step()
    return lambda observation: model(torch.from_numpy(observation)).argmax()


def report(done: Round) -> None:
    print(f"round {done.index}: {done.labels} labels, return {done.evaluation.mean_return:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    run = demoreel.run_dagger(
        gym.make("CartPole-v1"),
        parser.parse_args().store,
        expert=expert,
        train=train,
        rounds=3,
        episodes=2,
        schedule="linear",
        eval_episodes=5,
        on_round=report,
    )
    print(f"The learning curve is {run.folder / 'curve.svg'}.")


if __name__ == "__main__":
    main()
