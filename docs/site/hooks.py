"""Brings the files outside docs/ that pages link to into the site.

Pages link by their paths in the repository, which is what a git host needs. In the site, the README
is the home page, and every other such file is under project/.
"""

import logging
import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

PROJECT = Path(__file__).parents[2]
# A block of code, or the target of a relative link. Links inside code must be left as they are.
LINK = re.compile(r"^ *```.*?^ *```|(?<=\]\()(?!\w+:)(?P<target>[^)#\s]+)", re.M | re.S)
FOREIGN = re.compile(r"""<(?:script|link|img|iframe)\b[^>]*\b(?:src|href)=["'](?:https?:)?//""")
# Any other file is shown on a page, as code.
DOWNLOADS = {".gif", ".ipynb", ".jpg", ".mp4", ".png", ".svg", ".webp"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = ["README.md", *(f"docs/{file.src_uri}" for file in files.documentation_pages())]
    done = set()
    while waiting:
        if (path := waiting.pop()) in done or not (PROJECT / path).exists():
            continue
        done.add(path)
        content = _content(path, waiting)
        if old := files.get_file_from_path(_place(path)):
            files.remove(old)
        files.append(File.generated(config, _place(path), content=content))
    return files


def on_post_page(output: str, page: Page, config: MkDocsConfig) -> None:
    if FOREIGN.search(output):
        logging.getLogger("mkdocs").warning(f"{page.file.src_uri} loads from another host.")


def _place(path: str) -> str:
    """Return where a file of the repository is in the site."""
    if path == "README.md":
        return "index.md"
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"project/{path}" + ".md" * (Path(path).suffix not in {".md", *DOWNLOADS})


def _content(path: str, linked: list[str]) -> str | bytes:
    """Return a file as the site has it. Add its links that lead out of docs/ to `linked`."""
    file = PROJECT / path
    if file.suffix in DOWNLOADS:
        return file.read_bytes()
    if file.is_dir():
        names = sorted(each.name for each in file.glob("[!._]*") if each.is_file())
        text = f"# {path}\n\n" + "".join(f"- [{name}]({file.name}/{name})\n" for name in names)
    elif file.suffix == ".md":
        text = file.read_text(encoding="utf-8")
    else:
        language = file.suffix[1:] or "text"
        return f"# {path}\n\n````{language}\n{file.read_text(encoding='utf-8')}\n````\n"

    def moved(match: re.Match[str]) -> str:
        if not match["target"]:
            return match[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), match["target"]))
        if not target.startswith("docs/"):
            linked.append(target)
        return posixpath.relpath(_place(target), posixpath.dirname(_place(path)) or ".")

    return LINK.sub(moved, text)
