"""What the fault suite does to a store, and how it judges the outcome. See docs/faults.md."""

import logging
import multiprocessing
import os

LONG = os.environ.get("DEMOREEL_FAULTS") == "long"
SEED = int(os.environ.get("DEMOREEL_FAULTS_SEED", 0))


def effort(short, long):
    return long if LONG else short


def prepare_to_die():
    logging.disable()
    multiprocessing.set_start_method("fork", force=True)  # Else Blosc's lock would outlive a kill.
