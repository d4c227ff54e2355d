from functools import cache

import datasets
import huggingface_hub
import pytest

import exports


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path_factory):
    """Go offline by patching, since both libraries read their settings only at import."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path_factory.getbasetemp() / "hf")


@pytest.fixture(scope="session")
def stores(tmp_path_factory):
    """Make shared stores by name: "wood", or a frame codec, perhaps "curated". Never edit them."""

    @cache
    def made(name):
        path = tmp_path_factory.mktemp(name) / "store"
        if name.startswith("curated"):
            return exports.curated(path, name.split()[1])
        return exports.wood(path) if name == "wood" else exports.zoo(path, name)

    return made


@pytest.fixture(params=["lossless", "curated jpeg", "curated video", "none", "wood"])
def store(request, stores):
    return stores(request.param)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out é"
