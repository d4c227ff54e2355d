import pytest

from clusters import Cluster
from minio import bucket, minio_port  # noqa: F401


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as started:
        yield started


@pytest.fixture(params=["here", "on a cluster"])
def workers(request):
    """The arguments for two workers."""
    if request.param == "here":
        return {"workers": 2}
    return {"cluster": request.getfixturevalue("cluster").address}
