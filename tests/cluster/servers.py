"""Real S3 and HDFS servers on loopback, and independent clients of them."""

import contextlib
import http.client
import json
import subprocess
import time
import urllib.parse
from pathlib import Path

import boto3
import botocore.config
import botocore.exceptions
from local_spark import free_ports

KEY_ID = "ROWMILLTESTKEY"
SECRET = "rowmill/test+secret"
BUCKET = "rowmill"
START_SECONDS = 240


@contextlib.contextmanager
def running(command, log, **options):
    with log.open("w") as out:
        options.setdefault("stdout", out)
        process = subprocess.Popen(command, stderr=out, cwd=log.parent, text=True, **options)
    with process:
        try:
            yield process
        finally:
            process.kill()


class S3:
    root = f"s3://{BUCKET}"

    def __init__(self, port):
        self.port = port
        self.client = boto3.client(
            "s3",
            endpoint_url=f"http://127.0.0.1:{port}",
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            region_name="us-east-1",
            config=botocore.config.Config(proxies={}, retries={"max_attempts": 0}),
        )

    def put(self, path, data):
        self.client.put_object(Bucket=BUCKET, Key=path, Body=data)

    def get(self, path):
        return self.client.get_object(Bucket=BUCKET, Key=path)["Body"].read()

    def names(self, folder):
        found = self.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{folder}/", Delimiter="/")
        keys = [entry["Key"] for entry in found.get("Contents", [])]
        return sorted(key.rpartition("/")[2] for key in keys if not key.endswith("/"))

    def uploads(self, folder):
        found = self.client.list_multipart_uploads(Bucket=BUCKET).get("Uploads", [])
        return [upload for upload in found if upload["Key"].startswith(f"{folder}/")]


@contextlib.contextmanager
def start_s3(weed, folder):
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = free_ports(len(names))
    command = [
        *(weed, f"-logdir={folder}", "server", f"-dir={folder}", "-s3", "-s3.config=s3.json"),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"),
        *("-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=100MiB"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in zip(names, ports, strict=True)),
    ]
    with running(command, folder / "log") as process:
        server = S3(ports[0])
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                with contextlib.suppress(botocore.exceptions.ClientError):
                    server.client.create_bucket(Bucket=BUCKET)
                server.put("ready", b"ready")
                break
            except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
                alive = process.poll() is None and time.monotonic() < deadline
                assert alive, (folder / "log").read_text()[-3000:]
                time.sleep(0.3)
        yield server


class Hdfs:
    root = "hdfs://127.0.0.1:8020"

    def __init__(self, process, port):
        self.process = process
        self.port = port

    def call(self, method, path, operation, data=None):
        url = f"http://127.0.0.1:{self.port}/webhdfs/v1/{urllib.parse.quote(path)}"
        url += f"?user.name=tests&op={operation}"
        for body in (None, data):
            parts = urllib.parse.urlsplit(url)
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", parts.port)) as link:
                link.request(method, f"{parts.path}?{parts.query}", body)
                reply = link.getresponse()
                if reply.status != 307:
                    return reply.status, reply.read()
                url = reply.headers["Location"]
        raise AssertionError("redirected twice")

    def put(self, path, data):
        status, reply = self.call("PUT", path, "CREATE&overwrite=true", data)
        assert status == 201, (path, status, reply)

    def get(self, path):
        status, reply = self.call("GET", path, "OPEN")
        assert status == 200, reply
        return reply

    def entries(self, folder):
        status, reply = self.call("GET", folder, "LISTSTATUS")
        return [] if status == 404 else json.loads(reply)["FileStatuses"]["FileStatus"]

    def names(self, folder):
        return [entry["pathSuffix"] for entry in self.entries(folder) if entry["type"] == "FILE"]

    def uploads(self, folder):
        return [entry for entry in self.entries(folder) if entry["pathSuffix"].startswith(".")]

    def ask_hadoop(self, line):
        print(line, file=self.process.stdin, flush=True)
        lines = []
        while (answer := self.process.stdout.readline()) not in ("done\n", ""):
            lines.append(answer)
        return "".join(lines)


@contextlib.contextmanager
def start_hdfs(jars, folder):
    command = [
        *("java", "-Xmx768m", "-XX:TieredStopAtLevel=1", "-DHADOOP_USER_NAME=tests"),
        "--add-opens=java.base/java.lang=ALL-UNNAMED",
        *("-Djava.net.preferIPv4Stack=true", f"-Djava.io.tmpdir={folder}", "-cp", f"{jars}/*"),
        *(Path(__file__).with_name("Hdfs.java"), folder / "data"),
    ]
    with running(command, folder / "log", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        port = process.stdout.readline()
        assert port.strip().isdigit(), port + (folder / "log").read_text()[-3000:]
        yield Hdfs(process, int(port))
