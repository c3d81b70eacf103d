"""Tests against real servers, which `./dev test cluster` installs under $ROWMILL_CLUSTER."""

import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest

INSTALLED = os.environ.get("ROWMILL_CLUSTER")
collect_ignore_glob = [] if INSTALLED else ["*"]
if INSTALLED:
    import servers
    from proxy import Proxy


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # Whoever runs the tests may have settings that lead to real accounts.
        for name in os.environ.copy():
            if name.startswith(("AWS_", "HADOOP_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with (
            servers.start_s3(f"{INSTALLED}/s3/bin/weed", tmp_path_factory.mktemp("s3")) as s3,
            servers.start_hdfs(f"{INSTALLED}/hadoop", tmp_path_factory.mktemp("hdfs")) as hdfs,
        ):
            yield {"s3": s3, "hdfs": hdfs}


class Place:
    """A new folder on a server, a local one to work in, and the command."""

    def __init__(self, cluster, kind, local):
        self.kind = kind
        self.server = cluster[kind]
        self.local = local
        self.folder = uuid.uuid4().hex
        self.url = f"{self.server.root}/{self.folder}"
        self.proxies = []
        self.env = {
            **os.environ,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{cluster['s3'].port}",
            "AWS_ACCESS_KEY_ID": servers.KEY_ID,
            "AWS_SECRET_ACCESS_KEY": servers.SECRET,
            "ROWMILL_WEBHDFS_PORT": str(cluster["hdfs"].port),
            "HADOOP_USER_NAME": "tests",
        }
        self.direct = dict(self.env)

    def put(self, name, data):
        self.server.put(f"{self.folder}/{name}", data)

    def put_both(self, name, data):
        self.put(name, data)
        (self.local / name).parent.mkdir(parents=True, exist_ok=True)
        (self.local / name).write_bytes(data)

    def get(self, name):
        return self.server.get(f"{self.folder}/{name}")

    def names(self, folder=""):
        return self.server.names(f"{self.folder}/{folder}".rstrip("/"))

    def proxy(self, tls=None):
        """From now on `env` leads through it, and `direct` still does not."""
        proxy = Proxy(self.server.port, tls)
        self.proxies.append(proxy)
        if self.kind == "s3":
            scheme = "https" if tls else "http"
            self.env["AWS_ENDPOINT_URL"] = f"{scheme}://127.0.0.1:{proxy.server_port}"
        else:
            self.env["ROWMILL_WEBHDFS_PORT"] = str(proxy.server_port)
        return proxy

    def call(self, *words, env=None):
        return subprocess.run(
            [os.environ["ROWMILL"], *words],
            cwd=self.local,
            env=env or self.env,
            capture_output=True,
            text=True,
            timeout=200,
        )

    def run(self, *words, env=None):
        done = self.call(*words, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def fail(self, *words, env=None):
        done = self.call(*words, env=env)
        assert done.returncode in (1, 2), done.stdout + done.stderr
        return done.stderr

    def counters(self, *words):
        self.run(*words, "--stats=stats.json")
        return json.loads((self.local / "stats.json").read_text())["counters"]


@pytest.fixture(params=["s3", "hdfs"])
def place(request, cluster, tmp_path):
    place = Place(cluster, request.param, tmp_path)
    yield place
    for proxy in place.proxies:
        proxy.shutdown()
        proxy.server_close()


@pytest.fixture
def examples():
    return Path(os.environ["ROWMILL_SOURCE"]) / "examples"


@pytest.fixture
def place_on(cluster, tmp_path):
    return lambda kind: Place(cluster, kind, tmp_path)
