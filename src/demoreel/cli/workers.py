"""The options of the commands that can share out their work."""

from collections.abc import Callable

import click

from demoreel.cli.options import F, Whole


def worker_options(default: str = "1") -> Callable[[F], F]:
    """Add the options that a command receives as `workers` and `cluster`."""
    workers = click.option(
        "--workers",
        type=Whole(1),
        help="How many processes share the work. With --cluster, it is the most workers to use.  "
        f"[default: {default}]",
    )
    cluster = click.option(
        "--cluster",
        metavar="ADDRESS",
        help="Run on a Dask cluster. Give its scheduler's address, or its scheduler file.",
    )
    return lambda command: workers(cluster(command))


def resume_option(purpose: str) -> Callable[[F], F]:
    return click.option("--resume", is_flag=True, help=purpose)
