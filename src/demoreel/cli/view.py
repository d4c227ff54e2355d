"""`view`: review a store in the browser."""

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
@click.option("--read-only", is_flag=True, help="Refuse every edit.")
@click.option("--port", type=int, help="The page's.  [default: 7421, or any free one]")
@click.option("--no-browser", is_flag=True, help="Print the page's link, but do not open it.")
@click.option("--player", default="anonymous", metavar="NAME", help="Who takes over.")
@keys_option("For taking over in an env that is not Minecraft's, as in left=0.")
@mask_model_option
@replay_options
def view(
    store: str, episode: str | None, where: str | None, no_browser: bool, **options: Any
) -> None:
    """Watch a store's episodes in the browser, and keep, drop, tag, caption and trim them.

    The page opens on the episode ID, if one is given. --import and --env-arg are for taking over.
    """
    place = _place(store, episode, where)
    options = {name: value for name, value in options.items() if value is not None}
    # Ctrl-C is how this command ends.
    with demoreel.ReviewPage(store, **options) as page, suppress(KeyboardInterrupt):
        offer("Review", page.url + place, _HOW_TO_STOP, launch=not no_browser)
        while True:
            time.sleep(3600)


def _place(store: str, episode: str | None, where: str | None) -> str:
    """The end of the link, which says where the page opens. What is wrong is refused here."""
    if episode is None and where is None:
        return ""
    everything = open_to_show(store)._with_dropped()
    if where is not None:
        everything.where(where)
    found = None if episode is None else everything[episode].id
    return "#" + urlencode({k: v for k, v in {"where": where, "episode": found}.items() if v})
