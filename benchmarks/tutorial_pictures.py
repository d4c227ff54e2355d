"""Draws the pictures in docs/tutorials/, from what each tutorial leaves in its folder."""

import argparse
import io
import os
import runpy
import sys
import tempfile
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import torch
from PIL import Image

import demoreel
from chromium import opened_tab, served

PROJECT = Path(__file__).parents[1]
SUPPORT = PROJECT / "tests/support"


def save(picture: Image.Image, name: str) -> None:
    small = picture.convert("RGB").quantize(256, dither=Image.Dither.NONE)
    small.save(PROJECT / "docs/tutorials" / name, optimize=True)


def save_figure(name: str) -> None:
    plt.savefig(buffer := io.BytesIO(), dpi=100)
    save(Image.open(buffer), name)


def save_frames(episodes: Sequence[demoreel.Episode], key: str, zoom: int, name: str) -> None:
    """Draw a row of six frames for each episode."""
    rows = []
    for episode in episodes:
        frames = episode[key][np.linspace(0, len(episode), 6).round().astype(int)]
        large = frames.repeat(zoom, 1).repeat(zoom, 2)
        rows.append(np.hstack(np.pad(large, [(0, 0), (2, 2), (2, 2), (0, 0)], constant_values=255)))
    save(Image.fromarray(np.vstack(rows)), name)


def hand_path(arm: dict[str, Any], policy: Any, seed: int) -> np.ndarray:
    with tempfile.TemporaryDirectory() as store:
        demoreel.evaluate(arm["Arm"](), policy, episodes=1, seed=seed, max_steps=30, store=store)
        joints = demoreel.open(store)[0]["obs_joints"]
    return np.array([arm["points"](each)[-1] for each in joints])


def draw_own_data() -> None:
    longest = sorted(demoreel.open("data/arm"), key=len)[-2:]
    save_frames(longest, "obs_camera", 3, "arm.png")
    arm, model = runpy.run_path("arm.py"), runpy.run_path("model.py")["Model"]()
    model.load_state_dict(torch.load("model.pt"))
    trained = demoreel.ChunkPolicy(model.eval(), "normalizer.json", execute=2)
    figure, panels = plt.subplots(1, 4, figsize=(8.8, 2.6), layout="constrained")
    for seed, panel in enumerate(panels, 3_000_000_000):
        panel.imshow(arm["Arm"]().reset(seed=seed)[0]["camera"], extent=(0, 48, 48, 0))
        for name, policy, colour in ("random", "random", "grey"), ("trained", trained, "limegreen"):
            panel.plot(*hand_path(arm, policy, seed).T, ".-", color=colour, label=f"{name} policy")
        panel.set(xlim=(0, 48), ylim=(48, 0), xticks=[], yticks=[])
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    save_figure("paths.png")


def draw_correcting() -> None:
    episode, steps = demoreel.open("data/pole").where("round == 1")[0], np.arange(300)
    is_taught = episode["label_mask"][steps]
    figure, panels = plt.subplots(2, figsize=(8.8, 3.6), sharex=True, layout="constrained")
    parts = ("Cart's position", 0, 0.5), ("Pole's angle", 2, 0.05)
    for panel, (name, part, limit) in zip(panels, parts, strict=True):
        values = episode["obs"][steps, part]
        panel.axhspan(-limit, limit, color="0.92", label="not in trouble")
        panel.plot(steps, values, color="steelblue", label="the policy acts")
        panel.plot(steps[is_taught], values[is_taught], ".", color="C1", label="the teacher acts")
        panel.set(ylabel=name, xlim=(0, len(steps)))
    panel.set_xlabel("Step")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    save_figure("takeovers.png")
    playing = "collect", "data/played", "--env", "CartPole-v1", "--mode", "human", "--seed", "0"
    with served(*playing, "--episodes=3", "--max-steps=15") as link, opened_tab(1100, 620) as tab:
        tab.goto(link)
        for key in "Enter", "ArrowRight", "ArrowRight", "ArrowLeft", "ArrowLeft":
            tab.wait_for_timeout(700)
            tab.keyboard.press(key)
        tab.wait_for_timeout(700)
        save(Image.open(io.BytesIO(tab.screenshot())), "play.png")


def draw_publishing() -> None:
    store = demoreel.open("data/wood")
    save_frames([store[0]], "obs_rgb", 2, "wood.png")
    with demoreel.ReviewPage("data/wood", port=0) as page, opened_tab(1280, 720) as tab:
        tab.goto(f"{page.url}#episode={store[-1].id}&step=620")
        tab.wait_for_selector(".film canvas")
        tab.wait_for_selector(".thumbnail canvas[width='0']", state="detached")
        tab.wait_for_selector("[data-exact=true]")
        save(Image.open(io.BytesIO(tab.screenshot())), "view.png")


# For each tutorial, the heading at which to stop following it, and what then draws its pictures.
TUTORIALS = {
    "own-data": ("## 5.", draw_own_data),
    "correcting": ("## 5.", draw_correcting),
    "publishing": ("## 2.", draw_publishing),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TUTORIALS)
    only = parser.parse_args().only
    sys.path.append(str(SUPPORT))
    from forks import forking
    from tutorials import follow

    with forking(os.environ | {"PYTHONPATH": str(SUPPORT)}) as run:
        for name in [only] if only else TUTORIALS:
            until, draw = TUTORIALS[name]
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                print(*follow(f"{name}.md", Path(folder), run, until), sep="")
                draw()


if __name__ == "__main__":
    main()
