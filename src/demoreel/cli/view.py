"""`view` serves the review page for a store."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import click

import demoreel
from demoreel.cli.browser import offer
from demoreel.cli.describe import open_to_show
from demoreel.cli.options import replay_options, store_argument, where_option
from demoreel.cli.play import keys_option, mask_model_option

_HOW_TO_STOP = "Ctrl-C here stops. Every edit is committed as it is made."


@click.command(epilog="Example: demoreel view data/wood --where 'not success'")
@store_argument
@click.argument("episode", required=False, metavar="[ID]")
@where_option
@click.option("--read-only", is_flag=True, help="Do not allow any edit.")
@click.option(
    "--port", type=int, help="The port of the review page.  [default: 7421, or any free port]"
)
@click.option(
    "--no-browser", is_flag=True, help="Print the page's link, but do not open a browser."
)
@click.option(
    "--player",
    default="anonymous",
    metavar="NAME",
    help="The name that is recorded when you take over an episode.  [default: anonymous]",
)
@keys_option(
    "Bind a key to an action, as in left=0, for taking over in an env other than "
    "Minecraft. Repeat it for more keys."
)
@mask_model_option
@replay_options
def view(
    store: str, episode: str | None, where: str | None, no_browser: bool, **options: Any
) -> None:
    """Watch a store's episodes in the browser, and keep, drop, tag, caption and trim them.

    If you give an ID, the page opens on that episode. You can also take over an episode and play on
    from any step, and --import and --env-arg help to make its env. The command runs until Ctrl-C.
    """
    place = _place(store, episode, where)
    options = {name: value for name, value in options.items() if value is not None}
    # Ctrl-C is how this command ends.
    with demoreel.ReviewPage(store, **options) as page, suppress(KeyboardInterrupt):
        offer("Review", page.url + place, _HOW_TO_STOP, launch=not no_browser)
        while True:
            time.sleep(3600)


def _place(store: str, episode: str | None, where: str | None) -> str:
    """Return the link's fragment, which says where the page opens. Refuse a bad id or filter."""
    if episode is None and where is None:
        return ""
    everything = open_to_show(store)._with_dropped()
    if where is not None:
        everything.where(where)
    found = None if episode is None else everything[episode].id
    return "#" + urlencode({k: v for k, v in {"where": where, "episode": found}.items() if v})
