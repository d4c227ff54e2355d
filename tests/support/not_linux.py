"""Records and loads without the calls and files that only Linux has, and with spawned workers."""

import contextlib
import fcntl
import os
import sys
import warnings

_LINUX_ONLY = {
    os: """sched_getaffinity sched_setaffinity posix_fadvise posix_fallocate fdatasync memfd_create
        eventfd pidfd_open splice copy_file_range pipe2 O_DIRECT O_TMPFILE O_NOATIME O_PATH""",
    fcntl: "F_SETPIPE_SZ F_GETPIPE_SZ F_OFD_SETLK F_OFD_SETLKW",
}


def _hide_the_kernels_files(event, arguments):
    if event in ("open", "os.listdir") and str(arguments[0]).startswith(("/proc", "/sys")):
        raise FileNotFoundError(arguments[0])


def main():
    import gymnasium as gym
    from torch.utils.data import DataLoader

    import demoreel

    for frames in ("lossless", "jpeg", "video"):
        with demoreel.Recorder(gym.make("demoreel/Wood-v0"), frames, frames=frames) as env:
            env.reset(seed=0)
            for _ in range(8):
                env.step(demoreel.Controls(move_z=1))
        assert demoreel.check(frames).ok
    data = demoreel.WindowDataset(["lossless", "jpeg", "video"], window=4)
    loader = DataLoader(data, 5, num_workers=1, multiprocessing_context="spawn")
    print(sum(len(batch["obs_rgb"]) for batch in loader), "windows")


if __name__ in ("__main__", "__mp_main__"):  # A spawned worker runs this too.
    for module, names in _LINUX_ONLY.items():
        for name in names.split():
            with contextlib.suppress(AttributeError):
                delattr(module, name)
    sys.addaudithook(_hide_the_kernels_files)
    # Elsewhere, the locale's encoding need not be UTF-8.
    warnings.filterwarnings("error", category=EncodingWarning, module="demoreel")
if __name__ == "__main__":
    main()
