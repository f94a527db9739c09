"""A file server on loopback that answers ranges, and can be made to fail."""

import re
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from time import sleep


@contextmanager
def serving(folder, fail_every=0, delay=0.0, cut_every=0):
    """Yield its address. It is a process of its own, since GDAL may hold Python's lock."""
    command = [sys.executable, __file__, str(folder), str(fail_every), str(delay), str(cut_every)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"127.0.0.1:{server.stdout.readline().strip()}"
        finally:
            server.kill()


def requests_to(folder):
    """The status, the bytes sent and the path of each request so far."""
    log = Path(folder, "requests.log")
    rows = [line.split() for line in log.read_text().splitlines()] if log.exists() else []
    return [(int(status), int(size), path) for status, size, path in rows]


def main(folder, fail_every, delay, cut_every):
    numbers, bodies = count(1), count(1)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            sleep(delay)
            file = folder / self.path.partition("?")[0].lstrip("/")
            status, content, headers = 404, b"", {}
            if fail_every and next(numbers) % fail_every == 0:
                status = 503
            elif file.is_file():
                status, content, headers = 200, file.read_bytes(), {"Accept-Ranges": "bytes"}
                if asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
                    first, last = int(asked[1]), min(int(asked[2]), len(content) - 1)
                    headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
                    status, content = 206, content[first : last + 1]
            body = content if self.command == "GET" else b""
            if body and cut_every and next(bodies) % cut_every == 0:
                body = body[: len(body) // 2]
            with (folder / "requests.log").open("a") as log:
                log.write(f"{status} {len(body)} {self.path}\n")
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_HEAD = answer  # noqa: N815

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]))
