"""Rules that hold across the package's source."""

import ast
from collections import defaultdict

from machine import PROJECT

_FOLDERS = "collect", "dataset", "replay", "schemas", "sim", "src/demoreel"
# The names that two classes still share, with the modules that define them.
_SHARED = {
    # One is a public result, and the other names a request in the bridge's JSON Schema.
    "Check": {"dataset/upkeep/check.py", "sim/minecraft/bridge/protocol.py"},
}


def test_a_class_name_means_one_thing_in_the_whole_package():
    """A leading underscore does not make it another name."""
    homes = defaultdict(set)
    for file in (file for folder in _FOLDERS for file in (PROJECT / folder).rglob("*.py")):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].add(file.relative_to(PROJECT).as_posix())
    assert {name: files for name, files in homes.items() if len(files) > 1} == _SHARED
