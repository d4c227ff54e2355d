"""One of the two processes of a torch.distributed run, on loopback."""

import json
import os
import sys
from pathlib import Path

import torch
from torch.utils.data import DataLoader

import demoreel


def main(store, folder, rank):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    meeting = f"file://{folder}/meeting"
    torch.distributed.init_process_group("gloo", meeting, world_size=2, rank=int(rank))
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
    optimiser = torch.optim.SGD(model.parameters(), 0.001)
    data, result = demoreel.WindowDataset(store), {}
    samplers = {
        "windows": demoreel.WindowSampler(data, 4),
        "streams": demoreel.StreamSampler(data, 4),
    }
    for name, sampler in samplers.items():
        result[name] = []
        for batch in DataLoader(data, batch_sampler=sampler, num_workers=1):
            optimiser.zero_grad()
            # This waits for the other rank, so unequal counts would hang.
            (model(batch["obs_state"].float()) - batch["label_controls"]).square().mean().backward()
            optimiser.step()
            result[name].append(batch["obs_state"][:, 0].tolist())
    result |= {"weights": model.module.weight.tolist(), "state": samplers["windows"].state_after(2)}
    Path(folder, f"rank{rank}.json").write_text(json.dumps(result))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
