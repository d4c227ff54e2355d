import numpy as np
import pytest

from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.plain import is_withheld, to_json, to_plain
from demoreel.schemas.privacy import Scrubber

SECRET = "s3cr3t-MARK"


class Config:
    def __init__(self, padding=0):
        self.padding = "x" * padding

    def __repr__(self):
        return f"Config(name='{self.padding}', api_key='{SECRET}')"


@pytest.mark.parametrize(
    "arguments",
    [
        *(
            {name: SECRET}
            for name in ("api_key", "apiKey", "APIKEY", "password", "token", "hf_token", "auth")
        ),
        {"aws_secret_access_key": SECRET.encode()},
        {"headers": {"X-Api-Key": SECRET}},
        {"headers": [("Authorization", f"Bearer {SECRET}")]},
        {"credentials": {"user": "me", "phrase": SECRET}},
        {"server": {1: 2, "password": SECRET}},
        {"auth": ("me", SECRET)},
        {"url": f"https://me:{SECRET}@example.org/sim"},
        {"url": f"wss://me:p@ss{SECRET}@example.org"},
        {"url": f"https://example.org/sim?level=1&access_token={SECRET}#top"},
        {"url": f"https://example.org/a?X-Amz-Signature={SECRET}"},
        {"url": f"https://example.org/a?key={SECRET}"},
        {"dsn": f"host=db password={SECRET} port=1"},
        {"flags": ["--verbose", "--api-key", SECRET]},
        {"flags": f"--token={SECRET}"},
        {"model": "hf_" + "MARK" * 9},
        {"config": Config()},
        {"config": Config(padding=300)},
    ],
)
def test_a_credential_among_arguments_is_taken_out(arguments):
    clean = Scrubber().value(to_plain(arguments), is_argument=True)
    assert "MARK" not in str(clean)
    assert to_plain(SECRET.encode())["$bytes"] not in str(clean)
    assert is_withheld(clean) or "config" in arguments
    assert Scrubber().value(clean, is_argument=True) == clean


@pytest.mark.parametrize(
    "arguments",
    [
        {"obs_key": "rgb", "key": "door", "max_tokens": 5, "pad_token": "<pad>", "author": "me"},
        {"api_key": None, "use_auth": True, "password": ""},
        {"url": "https://example.org/a@b?level=3", "task": "find the key: then pass the door"},
        {"size": (64, 64), "commands": ["/give @s diamond", "/time set day"], "map": "a/b/c.xml"},
    ],
)
def test_other_arguments_stay_as_they_are(arguments):
    plain = to_plain(arguments)
    assert Scrubber(paths=True).value(plain, is_argument=True) == plain


@pytest.mark.parametrize(
    "text",
    [
        "/home/MARK/my runs/best.pt",
        "~/MARK/x",
        r"C:\Users\MARK\x.xml",
        r"\\server\MARK",
        "file:///MARK/x",
        "No such file: '/Users/me/My MARK/x.xml'",
        "loaded /tmp/MARK, and went on",
    ],
)
def test_a_local_path_is_taken_out_only_for_publishing(text):
    info = to_json({"said": text})
    assert "MARK" not in Scrubber(paths=True).json(info)
    assert Scrubber().json(info) == info


def test_an_envs_own_data_stays():
    noise = np.random.default_rng(0).integers(256, size=9000, dtype=np.uint8)
    info = to_json({"topic": "/camera/left/raw", "token": "hello", "secret": 4, "scan": noise})
    assert Scrubber(paths=True).json(info) == info


def test_a_task_about_a_password_is_recorded_as_it_is():
    task, info = (
        "enter the password: sesame1",
        to_json({"url": "http://a/b", "password": "sesame1"}),
    )
    assert Scrubber().record(EpisodeRecord(id="0" * 16, task=task)).task == task
    assert Scrubber().json(info) == info


def test_a_credential_is_found_where_it_is_repeated():
    arguments = {"command": f"connect {SECRET}", "api_key": SECRET}
    record = EpisodeRecord(id="0" * 16, env_args=arguments, task=f"use {SECRET}")
    assert "MARK" not in str(Scrubber().record(record))
