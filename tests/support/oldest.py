"""Supports `make oldest`, which tests demoreel with its dependencies at their lower bounds.

As a script, this file prints the requirements to install. As a pytest plugin, it skips the tests
that cannot pass with those releases.
"""

import re
import sys
import tomllib
from pathlib import Path

# Minari needs NumPy 2, and transformers needs a later Hub client. robosuite has its own tests.
EXTRAS_LEFT_OUT = {"minari", "models", "robosuite"}

# Each key is a pattern for tests' ids, and its value says why those tests are skipped.
SKIPPED = {
    r"minari|TestSplits::": "Minari is not installed",
    r"missing_model_is_named_and_the_points": "transformers is not installed",
    r"wrapper_that_repeats_actions_lengthens": "this Gymnasium has no RepeatAction",
    r"waits_for_an_import\[lossless": "an old library imports one module when it is first used",
    r"published_schemas_are_current": "this msgspec lists a union's members in another order",
    r"datasets_opens_it_too|datasets_reads_every_sample": "datasets has no Json feature before 4.7",
    r"is_null_in_every_type": "datasets reads a null array as NaN before 5.0.1",
    r"bars_survive\[\d+-True|streams_tags\[tags1": "demoreel refuses full-range video with av 13",
    r"turned_upright": "av 13 does not give a frame's rotation",
    r"exports_copy_the_packets|own_video_is_copied": "exports copy no packets with av 13",
    r"round_trip\[lerobot-(v30-g1|v20-groot)": "the export encodes the video again with av 13",
    r"packets_survive_packing": "with these releases, the store is 1% over the test's size limit",
    r"by_any_reader\[av1": "av 13 has no SVT-AV1 encoder",
    r"fetched_reads_offline": "this Hub client does not go offline in the middle of a session",
    r"cut_after_its_index": "the test makes its video with a method that av 13 lacks",
}


def pytest_ignore_collect(collection_path):
    text = collection_path.read_text() if collection_path.match("test_*.py") else ""
    return True if re.search(r"^(import|from) minari\b", text, re.MULTILINE) else None


def pytest_runtest_setup():
    """Drop the Hub client's session, which would stay online after a test with the stand-in."""
    if client := sys.modules.get("huggingface_hub.utils"):
        client.reset_sessions()


def pytest_collection_modifyitems(items):
    import pytest  # The script runs before pytest is installed.

    for item in items:
        for pattern, reason in SKIPPED.items():
            if re.search(pattern, item.nodeid):
                item.add_marker(pytest.mark.skip(reason))


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0]


def requirements():
    """Pin each lower bound. Libraries that only the tests use are left for pip to choose."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for_tests, bounds = extras.pop("dev"), project["dependencies"]
    for_users = {name_of(line) for lines in [bounds, *extras.values()] for line in lines}
    bounds += [line for name in extras if name not in EXTRAS_LEFT_OUT for line in extras[name]]
    pins = [line.replace(">=", "==", 1) for line in bounds]
    return pins + [line for line in for_tests if name_of(line) not in for_users]


if __name__ == "__main__":
    print("\n".join(requirements()))
