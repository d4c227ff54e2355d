"""Which tests are slow, and why. `make quick` runs the others."""

# By a marker's name: what it means, and the paths whose tests all have it.
TIERS = {
    "browser": ("drives a real browser", []),
    "faults": ("kills processes, or damages and fills disks", ["faults/"]),
    "processes": (
        "starts servers, workers, clusters or trainers",
        [
            "dataset/jobs/",
            "dataset/storage/",
            "dataset/publishing/",
            "dataset/loading/test_trainers.py",
        ],
    ),
    "learning": (
        "trains a model",
        ["collect/test_baseline.py", "collect/test_dagger.py", "test_recipes.py"],
    ),
    "java": ("builds or runs Java", ["mod/", "sim/bridge/test_old_mod.py"]),
    "docs": (
        "runs the docs, or builds the package",
        ["test_docs.py", "test_package.py", "test_benchmarks.py", "test_examples.py"],
    ),
    "games": (
        "plays whole games, or starts another simulator",
        [
            "sim/test_expert.py",
            "sim/world/test_determinism.py",
            "sim/adapters/",
            "cli/test_bridge.py",
        ],
    ),
}


def tiers_of(path, fixtures):
    """`path` is from the tests' folder."""
    found = {name for name, (_, paths) in TIERS.items() if path.startswith(tuple(paths))}
    return found | ({"browser"} if {"tab", "chromium", "firefox"} & set(fixtures) else set())
