"""The `demoreel` command. Each command imports what it needs as it runs, to keep help quick."""

import logging
import signal
import sys
import warnings
from collections.abc import Sequence

import click

import demoreel
from demoreel.cli.annotate import annotate
from demoreel.cli.bridge import conform, serve
from demoreel.cli.choose import prove, score, search
from demoreel.cli.collect import collect
from demoreel.cli.curate import drop, edit, log, note, restore, split, tag, trim, undo
from demoreel.cli.demo import demo
from demoreel.cli.describe import info, ls
from demoreel.cli.evaluate import eval_
from demoreel.cli.exchange import convert, import_, merge
from demoreel.cli.export import export
from demoreel.cli.learn import dagger, train
from demoreel.cli.output import say
from demoreel.cli.push import push
from demoreel.cli.redo import branch, relabel, render
from demoreel.cli.replay import replay
from demoreel.cli.tidy import compact, gc
from demoreel.cli.verify import audit, check, recover, repair
from demoreel.cli.view import view

_SECTIONS = {
    "Record": [demo, collect, import_, serve, conform],
    "Look": [info, ls, view, log],
    "Verify and mend": [check, replay, audit, recover, repair],
    "Curate": [tag, note, edit, drop, trim, split, undo, restore, compact, gc],
    "Choose": [search, score, prove],
    "Derive": [merge, convert, render, branch, annotate, relabel],
    "Learn": [train, eval_, dagger],
    "Share": [export, push],
}


class _SectionedGroup(click.Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, members in _SECTIONS.items():
            rows = [(f"{c.name:{width}}", c.get_short_help_str(limit=100)) for c in members]
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(
    cls=_SectionedGroup,
    commands=[command for members in _SECTIONS.values() for command in members],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="demoreel")
def commands() -> None:
    """Record demonstrations safely, serve them to PyTorch, and prove that they replay.

    Start with `demoreel demo`. In every command, STORE is a store's folder or URL, and ID is an
    episode's id or the start of it.

    The exit status is 0 on success, 1 when a check found a problem or some episodes were skipped,
    and 2 for bad usage or unusable input.
    """


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Commit, as on Ctrl-C.
    sys.exit(run())


def run(words: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. By default, the words come from `sys.argv`."""
    logging.getLogger("demoreel").addHandler(notices := _Notices())
    shown, warnings.showwarning = warnings.showwarning, _show_warning
    try:
        return int(commands.main(words, prog_name="demoreel", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        say("Stopped. Whatever was recorded or committed is kept.", err=True)
        return 130
    except demoreel.DemoreelError as error:
        say(f"Error: {error}", err=True)
        return 1 if isinstance(error, demoreel.DamageError) else 2
    finally:
        logging.getLogger("demoreel").removeHandler(notices)
        warnings.showwarning = shown


def _show_warning(message: object, *details: object, **more: object) -> None:
    say(f"Warning: {click.unstyle(str(message)).removeprefix('WARN: ')}", err=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), err=True)
