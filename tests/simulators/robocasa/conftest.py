import os
import sys
from pathlib import Path

import machine

KITCHEN = str(Path(__file__).with_name("kitchen"))

sys.path.insert(0, KITCHEN)
machine.ENVIRONMENT["PYTHONPATH"] += os.pathsep + KITCHEN
