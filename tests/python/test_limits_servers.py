"""The limits on what servers send, each at its value and just past it."""

import contextlib
import http.server
import threading

from limits import MIB, limit


@contextlib.contextmanager
def serving(db, reply_to):
    """Gives the address of a server on loopback. `reply_to` gives a path's status and body."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def serve(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = reply_to(self.path)
            self.send_response(status)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_POST = serve

    db.env["no_proxy"] = "127.0.0.1"
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@limit(64 * MIB, "the limit of 64 MiB")
def test_listing_from_s3(db, n):
    entry = b"<Contents><Key>in/a.csv</Key><Size>4</Size><ETag>e</ETag></Contents>"
    listing = b"<ListBucketResult>" + entry + b"</ListBucketResult>"

    def reply_to(path):
        if "list-type" in path:
            return 200, listing.rjust(n)
        return (200, b"v\n7\n") if path.endswith("a.csv") else (404, b"")

    db.env = {name: value for name, value in db.env.items() if not name.startswith("AWS_")}
    with serving(db, reply_to) as address:
        db.env |= {"AWS_ENDPOINT_URL": address, "HOME": str(db.folder)}
        assert db.count("s3://bucket/in/") == 1


@limit(18 * MIB // 8, "is too large; raise --memory")
def test_answer_of_an_endpoint(db, n):
    answer = b'{"head":{},"boolean":true}'.rjust(n)
    with serving(db, lambda _: (200, answer)) as address:
        rows = db.rows("triples", "query", "ASK {}", f"--endpoint={address}/", "--memory=64M")
    assert rows == [{"boolean": True}]
