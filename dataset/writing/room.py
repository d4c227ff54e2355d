"""Warns at the start of a recording if the disk will soon be full."""

import logging
import shutil
from contextlib import suppress

from demoreel.dataset.format.journal import Journal
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.rates import USUAL_RATE

STEPS_TO_JUDGE = 7  # With the first observation, two groups of video.
_SOON_HOURS = 2


def warn_if_filling(journal: Journal, frames: FrameCodec) -> None:
    if not journal.header.keep_unfinished:  # It is an import or a copy, which has no pace.
        return
    fps = journal.header.record.fps or USUAL_RATE
    hourly = journal.episode_bytes / (journal.steps + 1) * fps * 3600
    with suppress(OSError):
        if (free := shutil.disk_usage(journal.folder).free) < hourly * _SOON_HOURS:
            smaller = ', or record into a new store with frames="video" (--frames video)'
            logging.getLogger("demoreel").warning(
                "At %g steps a second, this recording takes %.3g GB an hour. The disk has %.3g GB "
                "free, which will last about %.0f minutes. Make room, use another disk%s.",
                *(
                    fps,
                    hourly / 1e9,
                    free / 1e9,
                    free / hourly * 60,
                    smaller * (not frames.has_groups),
                ),
            )
