"""One of the ranks of a run under Accelerate or Lightning, used as their guides show.

It writes the batches that each run was served, as lists of windows, to `rank<N>.json`.
"""

import json
import os
import sys
from pathlib import Path

import torch
from torch.utils.data import DataLoader

import demoreel

EPOCHS, BATCH = 3, 4


def windows_in(batch):
    """Each as its episode's seed, its step, whether it counts, and whether a stream begins."""
    states, real = batch["obs_state"][:, 0].int().tolist(), batch["mask"][:, 0].tolist()
    first = batch["first"].tolist() if "first" in batch else [None] * len(real)
    return [[*state, *flags] for state, *flags in zip(states, real, first, strict=True)]


def loader_for(store, kind, workers=0, stateful=False):
    from torchdata.stateful_dataloader import StatefulDataLoader

    data = demoreel.WindowDataset(store, keys=["obs_state", "label_controls"])
    sampler = getattr(demoreel, kind)(data, BATCH, seed=5)
    make = StatefulDataLoader if stateful else DataLoader
    return make(data, batch_sampler=sampler, num_workers=workers)


def refusal(run):
    try:
        run()
    except demoreel.InputError as error:
        return str(error)


def with_accelerate(store, folder, join):
    from accelerate import Accelerator, DataLoaderConfiguration

    def prepared(kind="WindowSampler", workers=0, loader=None, **settings):
        accelerator = Accelerator(cpu=True, dataloader_config=DataLoaderConfiguration(**settings))
        return accelerator, accelerator.prepare(loader or loader_for(store, kind, workers))

    def resumed(kind, workers, how, stop):
        """Save after `stop` batches of the second epoch, and go on with new objects."""
        settings = {"use_stateful_dataloader": how == "stateful"}
        accelerator, loader = prepared(kind, workers, **settings)
        sampler = getattr(loader.batch_sampler, "batch_sampler", loader.batch_sampler)
        place, served = str(folder / f"{kind}-{workers}-{how}-{stop}"), [*map(windows_in, loader)]
        for done, batch in enumerate(loader, 1):
            served.append(windows_in(batch))
            if done == stop:
                break
        state = sampler.state_after(done)
        accelerator.save_state(place)
        accelerator.wait_for_everyone()
        again = loader_for(store, kind, workers)
        accelerator, loader = prepared(loader=again, **settings)
        if how == "resume":
            again.batch_sampler.resume(state)
        accelerator.load_state(place)
        if stop:
            rest = accelerator.skip_first_batches(loader, stop) if how == "skip" else loader
            served += map(windows_in, rest)
        return [*served, *map(windows_in, loader)]

    early = loader_for(store, "WindowSampler")
    join()
    accelerator, loader = prepared(loader=early)
    gathered = [accelerator.gather_for_metrics(batch["obs_state"][:, 0]) for batch in loader]
    result = {"gathered": torch.cat(gathered).int().tolist(), "length": len(loader)}
    for kind in ("WindowSampler", "StreamSampler"):
        loader = prepared(kind)[1]
        result[kind] = [windows_in(batch) for _ in range(EPOCHS) for batch in loader]
        result[f"{kind} resumed"] = {
            f"{how}, {workers} workers, at {stop}": resumed(kind, workers, how, stop)
            for how in ("skip", "stateful", "resume")
            for workers, stop in ((0, 2), (1, 2), (0, None))
        }
    for name, value in {"even_batches": False, "split_batches": True}.items():
        result[name] = [*map(windows_in, prepared(**{name: value})[1])]
    loader = prepared()[1]
    loader.set_epoch(2)
    result["set_epoch"] = [*map(windows_in, loader)]
    result["dispatch"] = refusal(lambda: prepared(dispatch_batches=True))
    return result


def with_lightning(store, folder, join):
    import lightning
    from lightning.pytorch.callbacks import ModelCheckpoint

    ranks = int(os.environ["WORLD_SIZE"])  # Lightning deletes it after a fit.

    class Model(lightning.LightningModule):
        def __init__(self, make_loader=None):
            super().__init__()
            self.layer, self.served, self.make_loader = torch.nn.Linear(2, 2), [], make_loader

        def training_step(self, batch):
            self.served.append(windows_in(batch))
            return self.layer(batch["obs_state"].float()).square().mean()

        def train_dataloader(self):
            return self.make_loader()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.001)

    def fit(loader=None, make_loader=None, checkpoint=None, saves=(), **settings):
        settings |= {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        settings |= {"callbacks": list(saves), "enable_checkpointing": bool(saves)}
        settings |= {
            "accelerator": "cpu",
            "devices": ranks,
            "strategy": "ddp" if ranks > 1 else "auto",
        }
        trainer, model = lightning.Trainer(max_epochs=EPOCHS, **settings), Model(make_loader)
        trainer.fit(model, loader, ckpt_path=checkpoint)
        return model.served

    early = loader_for(store, "WindowSampler")
    join()
    result = {"with the flag": fit(early, use_distributed_sampler=False)}
    for kind in ("WindowSampler", "StreamSampler"):
        place, each = folder / kind, {"save_top_k": -1}
        saves = [
            ModelCheckpoint(place, "{step}", every_n_train_steps=1, **each),
            ModelCheckpoint(place, "{epoch}", **each),
        ]
        result[kind] = fit(loader_for(store, kind), saves=saves)
        batches = len(result[kind]) // EPOCHS
        done = {f"step={n}": n for n in (2, batches, batches + 2)} | {"epoch=0": batches}
        result[f"{kind} resumed"] = {
            f"{name}, {workers} workers": result[kind][:steps]
            + fit(loader_for(store, kind, workers), checkpoint=place / f"{name}.ckpt")
            for name, steps in done.items()
            for workers in (0, 1)
        }
    saves = [ModelCheckpoint(folder, "{step}", every_n_train_steps=1, save_top_k=-1)]
    served = fit(loader_for(store, "WindowSampler", 1, stateful=True), saves=saves)
    for steps in (len(served) // EPOCHS, len(served) // EPOCHS + 2):
        loader = loader_for(store, "WindowSampler", 1, stateful=True)
        rest = fit(loader, checkpoint=folder / f"step={steps}.ckpt")
        result["WindowSampler resumed"][f"stateful, at {steps}"] = served[:steps] + rest
    result["reloaded"] = fit(
        make_loader=lambda: loader_for(store, "WindowSampler", 1),
        reload_dataloaders_every_n_epochs=1,
    )
    loader = loader_for(store, "WindowSampler")
    loader.batch_sampler.resume(loader.batch_sampler.state_after(1))
    result["resume"] = refusal(lambda: fit(loader))
    whole = DataLoader(
        loader.dataset, sampler=demoreel.WindowSampler(loader.dataset), batch_size=None
    )
    result["as sampler"] = refusal(lambda: fit(whole))
    return result


def main(library, store, folder, rank, ranks):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    os.environ |= {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": ranks, "OMP_NUM_THREADS": "1"}
    os.environ |= {"LOCAL_WORLD_SIZE": ranks, "MASTER_ADDR": "127.0.0.1"}

    def join():
        """By a file, so that nothing listens beyond loopback."""
        if int(ranks) > 1:
            meeting = f"file://{folder}/meeting"
            torch.distributed.init_process_group(
                "gloo", meeting, world_size=int(ranks), rank=int(rank)
            )

    run = {"accelerate": with_accelerate, "lightning": with_lightning}[library]
    Path(folder, f"rank{rank}.json").write_text(json.dumps(run(store, Path(folder), join)))


if __name__ == "__main__":
    main(*sys.argv[1:])
