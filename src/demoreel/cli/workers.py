"""The options of the commands that can share out their work."""

from collections.abc import Callable

import click

from demoreel.cli.options import F, Whole


def worker_options(default: str = "1") -> Callable[[F], F]:
    """Gives the command `workers` and `cluster`."""
    workers = click.option(
        "--workers",
        type=Whole(1),
        help=f"Processes here, or the most to use of a cluster.  [default: {default}]",
    )
    cluster = click.option(
        "--cluster", metavar="ADDRESS", help="A Dask scheduler's address, or its scheduler file."
    )
    return lambda command: workers(cluster(command))


def resume_option(purpose: str) -> Callable[[F], F]:
    return click.option("--resume", is_flag=True, help=purpose)


always_resumes = click.option(
    "--resume", is_flag=True, expose_value=False, help="Changes nothing: this always resumes."
)
