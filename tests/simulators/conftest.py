"""Each folder here is collected only in its own environment, which ./run makes."""

import os
from pathlib import Path

collect_ignore = [
    script.parent.name
    for script in Path(__file__).parent.glob("*/install")
    if script.parent.name != os.environ.get("DEMOREEL_TEST_SIMULATOR")
]
