"""A stand-in for the Hugging Face Hub on loopback, for the real client to talk to.

It has the routes that the client's source calls, with Git LFS in place of Xet.
"""

import base64
import hashlib
import json
import math
import os
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import yaml
from huggingface_hub import constants, file_download

from demoreel.dataset.publishing import committing
from machine import ENVIRONMENT

TOKEN = "hf_stand_in"
MOST_BYTES = 500 * 10**9
PAGE = 7  # Entries in a page of a listing.
REPO = r"(?P<repo>[\w.-]+/[\w.-]+?)"


class RefusalError(Exception):
    def __init__(self, status, message, code=None, headers=()):
        self.reply = status, {"error": message}, {"X-Error-Message": message, **dict(headers)}
        self.reply[2].update({"X-Error-Code": code} if code else {})


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)  # By id: by path, the bytes and whether in LFS.
    refs: dict = field(default_factory=dict)

    def commit(self, files):
        self.refs["main"] = hashlib.sha1(repr((id(self), len(self.commits))).encode()).hexdigest()
        self.commits[self.refs["main"]] = files
        return self.refs["main"]

    def at(self, revision="main"):
        if (commit := self.refs.get(revision, revision)) not in self.commits:
            raise RefusalError(404, "Invalid rev id", "RevisionNotFound")
        return commit, self.commits[commit]

    @property
    def files(self):
        return {path: data for path, (data, _) in self.at()[1].items()}


def git_id(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Hub(ThreadingHTTPServer):
    """`before` and `after` are called with each request's method and path, and may refuse it."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.requests = {}, {}, []
        self.quota, self.period, self.commit_times = 128, 3600, []  # Commits in so many seconds.
        self.before = self.after = lambda method, path: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, address):
        """A client that was killed."""

    def downloaded(self):
        paths = (path for method, path in self.requests if method == "GET" and "/resolve/" in path)
        return sorted(path.split("/", 6)[6] for path in paths)

    def changes(self):
        return [(method, path) for method, path in self.requests if method not in ("GET", "HEAD")]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *details):
        pass

    def serve(self):
        url, hub = urlsplit(self.path), self.server
        path, self.query = unquote(url.path), parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hub.requests.append((self.command, path))
        try:
            hub.before(self.command, path)
            status, body, headers = self.route(path)
            hub.after(self.command, path)
        except RefusalError as refusal:
            status, body, headers = refusal.reply
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve  # noqa: N815

    def route(self, path):
        for pattern, answer in ROUTES.items():
            if match := re.fullmatch(pattern, f"{self.command} {path}"):
                parts = match.groupdict()
                is_known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
                if "repo" in parts:
                    parts["repo"] = self.server.repos.get(parts["repo"])
                    if not parts["repo"] or (parts["repo"].private and not is_known):
                        raise RefusalError(404 if is_known else 401, "Not found", "RepoNotFound")
                if self.command not in ("GET", "HEAD") and "oid" not in parts and not is_known:
                    raise RefusalError(401, "Invalid credentials in Authorization header")
                reply = answer(self, **parts)
                return reply if isinstance(reply, tuple) else (200, reply, {})
        raise RefusalError(404, f"The stand-in has no route for {path}")

    def create(self):
        asked = json.loads(self.body)
        assert asked["type"] == "dataset"
        name = f"{asked['organization']}/{asked['name']}"
        repo = Repo(bool(asked.get("private") or asked.get("visibility") == "private"))
        repo.commit({".gitattributes": (b"*.parquet filter=lfs\n", False)})
        made = self.server.repos.setdefault(name, repo) is repo
        return 200 if made else 409, {"url": f"{self.server.url}/datasets/{name}"}, {}

    def info(self, repo, revision):
        commit, files = repo.at(revision or "main")
        name = next(name for name, known in self.server.repos.items() if known is repo)
        siblings = [{"rfilename": path} for path in files]
        return {"id": name, "sha": commit, "private": repo.private, "siblings": siblings}

    def tree(self, repo, revision, folder):
        entries = [
            {"type": "file", "path": path, "size": len(data), "oid": git_id(b"" if lfs else data)}
            | ({"lfs": {"oid": sha256(data), "size": len(data), "pointerSize": 130}} if lfs else {})
            for path, (data, lfs) in sorted(repo.at(revision)[1].items())
            if not folder or path.startswith(f"{folder}/")
        ]
        start = int(self.query.get("cursor", [0])[0])
        following = f"{self.server.url}{urlsplit(self.path).path}?cursor={start + PAGE}"
        link = {"Link": f'<{following}>; rel="next"'} if start + PAGE < len(entries) else {}
        return 200, entries[start : start + PAGE], link

    def preupload(self, repo):
        ignored = tuple(repo.files.get(".gitignore", b"").decode().split())

        def answer(file):
            is_binary = b"\0" in base64.b64decode(file["sample"]) or ".parquet" in file["path"]
            data, lfs = repo.at()[1].get(file["path"], (None, False))
            return {
                "path": file["path"],
                "uploadMode": "lfs" if is_binary else "regular",
                "shouldIgnore": file["path"].startswith(ignored),
                "oid": data and (sha256 if lfs else git_id)(data),
            }

        return {"files": list(map(answer, json.loads(self.body)["files"]))}

    def batch(self, repo):
        objects = json.loads(self.body)["objects"]
        for blob in objects:
            if blob["size"] > MOST_BYTES:
                raise RefusalError(422, "Maximum individual file size is 500GB")
            if blob["oid"] not in self.server.blobs:
                blob["actions"] = {"upload": {"href": f"{self.server.url}/blobs/{blob['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def blob(self, oid):
        assert sha256(self.body) == oid
        self.server.blobs[oid] = self.body
        return {}

    def commit(self, repo):
        header, *changes = map(json.loads, self.body.splitlines())
        head, files = repo.at()
        hub, now = self.server, time.monotonic()
        if len(recent := [at for at in hub.commit_times if at > now - hub.period]) >= hub.quota:
            wait = {"Retry-After": math.ceil(recent[0] + hub.period - now)}
            raise RefusalError(429, "You have exceeded the rate limit for commits", headers=wait)
        if header["value"].get("parentCommit", head) != head:
            raise RefusalError(412, "A commit has happened since")
        files = dict(files)
        for kind, change in ((change["key"], change["value"]) for change in changes):
            if kind == "file":
                files[change["path"]] = base64.b64decode(change["content"]), False
            elif kind == "lfsFile":
                files[change["path"]] = self.server.blobs[change["oid"]], True
            elif not files.pop(change["path"], None):
                raise RefusalError(404, "A file with this name doesn't exist", "EntryNotFound")
        hub.commit_times.append(now)
        commit = repo.commit(files)
        return {"commitOid": commit, "commitUrl": f"{self.server.url}/datasets/a/b/commit/{commit}"}

    def validate(self):
        parts = json.loads(self.body)["content"].split("---\n")
        header = yaml.safe_load(parts[1]) if len(parts) > 2 else {}
        name = header.get("license_name", "")
        if header.get("license") == "other" and not re.fullmatch(r"[a-z0-9-.]+", name):
            return 400, {"errors": [{"message": '"license_name" is required'}]}, {}
        return {}

    def tag(self, repo, revision):
        commit, _ = repo.at(revision)
        if self.command == "DELETE":
            del repo.refs[revision]
        elif repo.refs.setdefault(json.loads(self.body)["tag"], commit) != commit:
            raise RefusalError(409, "Tag reference exists already")
        return {}

    def resolve(self, repo, revision, path):
        commit, files = repo.at(revision)
        if path not in files:
            raise RefusalError(404, "Entry not found", "EntryNotFound")
        data, lfs = files[path]
        return (
            200,
            data,
            {"X-Repo-Commit": commit, "ETag": f'"{(sha256 if lfs else git_id)(data)}"'},
        )


ROUTES = {
    "POST /api/repos/create": Handler.create,
    "POST /api/validate-yaml": Handler.validate,
    rf"GET /api/datasets/{REPO}(?:/revision/(?P<revision>.+))?": Handler.info,
    rf"GET /api/datasets/{REPO}/tree/(?P<revision>[^/]+)(?:/(?P<folder>.+))?": Handler.tree,
    rf"POST /api/datasets/{REPO}/preupload/main": Handler.preupload,
    rf"POST /datasets/{REPO}\.git/info/lfs/objects/batch": Handler.batch,
    r"PUT /blobs/(?P<oid>\w+)": Handler.blob,
    rf"POST /api/datasets/{REPO}/commit/main": Handler.commit,
    rf"(?:POST|DELETE) /api/datasets/{REPO}/tag/(?P<revision>.+)": Handler.tag,
    rf"(?:GET|HEAD) /datasets/{REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)": Handler.resolve,
}


@contextmanager
def standing_in(monkeypatch, folder):
    """The real client, here and in commands, is pointed at the stand-in and at an empty cache."""
    server, cache = Hub(), str(folder / "cache")
    variables = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": cache, "HF_TOKEN": TOKEN}
    variables |= {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_XET": "1", "no_proxy": "127.0.0.1"}
    for name, value in variables.items():
        for environment in (os.environ, ENVIRONMENT):
            monkeypatch.setitem(environment, name, value)
    # It has read those once, as it was imported.
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    settings = {"ENDPOINT": server.url, "HUGGINGFACE_CO_URL_TEMPLATE": template}
    settings |= {"HF_HUB_CACHE": cache, "HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_XET": True}
    settings |= {"HF_TOKEN_PATH": str(folder / "no-token")}
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    # Old clients keep their own copy, with which they would download from the real Hub.
    monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
    monkeypatch.setattr(committing, "WAITS", (0, 0))
    yield server
    server.shutdown()
    server.server_close()
