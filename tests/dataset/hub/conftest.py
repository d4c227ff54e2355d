import os

import pytest
from huggingface_hub import constants

from demoreel.dataset.hub import pushing
from hub import TOKEN, Hub
from machine import ENVIRONMENT


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    """The real client, here and in commands, is pointed at the stand-in and at an empty cache."""
    server, cache = Hub(), str(tmp_path / "cache")
    variables = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": cache, "HF_TOKEN": TOKEN}
    variables |= {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_XET": "1", "no_proxy": "127.0.0.1"}
    for name, value in variables.items():
        for environment in (os.environ, ENVIRONMENT):
            monkeypatch.setitem(environment, name, value)
    # It has read those once, as it was imported.
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    settings = {"ENDPOINT": server.url, "HUGGINGFACE_CO_URL_TEMPLATE": template}
    settings |= {"HF_HUB_CACHE": cache, "HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_XET": True}
    settings |= {"HF_TOKEN_PATH": str(tmp_path / "no-token")}
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(pushing, "WAITS", (0, 0))
    yield server
    server.shutdown()
    server.server_close()
