import os
import sys
from pathlib import Path

import machine

# So that `import minerl` finds the stand-in, also in the commands that tests run.
here = str(Path(__file__).parent)
sys.path.insert(0, here)
machine.ENVIRONMENT["PYTHONPATH"] += os.pathsep + here
