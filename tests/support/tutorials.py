"""Follows a tutorial word for word, as a reader would.

A block of Python is saved under the name on its first line. A block of shell is run, unless it
begins with `# Needs`. A block of text is what the block of shell before it must have printed.
"""

import re
import shlex
from pathlib import Path

TUTORIALS = Path(__file__).parents[2] / "docs/tutorials"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Ids, numbers and the Hub's address differ from run to run, or from machine to machine.
VARYING = re.compile(r"https?://[^/]+|\b[0-9a-f]{16}\b|[-+]?\d+([.,]\d+)*")


def commands_in(script):
    lines = script.replace("\\\n", "").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def follow(name, folder, run, until=None):
    """Follow a tutorial in a folder, up to a heading. Return what each block of shell printed."""
    page, printed = (TUTORIALS / name).read_text(), []
    for language, text in BLOCK.findall(page[: page.index(until) if until else None]):
        if language == "python":
            (folder / re.match(r"# (\w+\.py)\n", text)[1]).write_text(text)
        elif language == "text":
            assert _matches(text, printed[-1]), f"{name} shows\n{text}but got\n{printed[-1]}"
        elif not text.startswith("# Needs"):
            assert language == "sh"
            printed.append("".join(_output(words, folder, run) for words in commands_in(text)))
    return printed


def _output(words, folder, run):
    done = run(words, folder)
    allowed = (0, 1) if words[:2] == ["demoreel", "audit"] else (0,)
    assert done.returncode in allowed, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


def _matches(shown, printed):
    """Compare the words. In `shown`, three dots stand for any text."""
    shown, printed = (" ".join(VARYING.sub("0", text).split()) for text in (shown, printed))
    parts = re.split(r"(?:^| )\.\.\. ?", shown)
    return re.fullmatch(".*".join(map(re.escape, parts)), printed)
