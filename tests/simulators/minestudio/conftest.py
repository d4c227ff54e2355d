import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

import machine

# Before MineStudio is imported, so that no test touches a real engine's folder.
folder = tempfile.mkdtemp(prefix="minestudio-")
atexit.register(shutil.rmtree, folder)
for environment in (os.environ, machine.ENVIRONMENT):
    environment["MINESTUDIO_DIR"] = folder
machine.ENVIRONMENT["PYTHONPATH"] += f"{os.pathsep}{Path(__file__).parent}"
sys.path.append(str(Path(__file__).parent))

import stand_in  # noqa: E402, F401
