"""The real server in minecraft-gym's jar, with a stand-in for the game behind it."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from machine import lacking, running

LIBRARIES = [Path("/usr/share/java") / name for name in ("gson.jar", "slf4j-api.jar")]


class OldMod:
    def __init__(self, process):
        self.process, self.port = process, int(process.stdout.readline())

    def arrange(self, **changes):
        """Set `hands` or `at_title`. Returns whether it is `frozen`, and the episode's `steps`."""
        print(json.dumps(changes), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def build(folder):
    """Returns the command that runs it."""
    if not all(library.exists() for library in LIBRARIES):
        lacking("libgoogle-gson-java or libslf4j-java is not installed")
    (jar,) = Path(str(files("minecraft_gym"))).glob("assets/*.jar")
    home, path = jdk(), os.pathsep.join(map(str, [folder, jar, *LIBRARIES]))
    source = Path(__file__).with_suffix("") / "BridgeRuntime.java"
    subprocess.run([home / "bin/javac", "-cp", path, "-d", folder, source], check=True, timeout=120)
    return [home / "bin/java", "-cp", path, "dev.minecraftgym.bridge.BridgeRuntime"]


@contextmanager
def started(command):
    with running(command, stdin=subprocess.PIPE) as process:
        yield OldMod(process)


def jdk():
    """The home of one that can run the jar."""
    on_path = Path(shutil.which("javac") or "bin/javac").resolve().parents[1]
    for home in (Path(os.getenv("JAVA_HOME", "")), on_path, *Path("/usr/lib/jvm").glob("*")):
        if (home / "bin/javac").exists() and (home / "release").exists():
            version = re.search(r'JAVA_VERSION="(\d+)', (home / "release").read_text())
            if int(version[1]) >= 21:
                return home
    return lacking("no JDK of version 21 or later is installed")
