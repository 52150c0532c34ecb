"""The port, the temporary folder and the threads behind the page."""

import logging
import os
import socket
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from tf_i2i.errors import UserError, import_extra
from tf_i2i.inference import Request
from tf_i2i.studio.desk import Desk
from tf_i2i.studio.shelf import open_shelf

logger = logging.getLogger("tf_i2i")

LOOPBACK = "127.0.0.1"


@contextmanager
def serving(models: Sequence[str], port: int) -> Iterator[tuple[str, threading.Thread]]:
    """Yields the page's address and the server's thread, and afterwards removes every upload and result.

    It replaces the process's GRADIO_* variables, and is meant to run until the process ends.
    """
    shelf = open_shelf(models)
    with _listen(port) as listener, tempfile.TemporaryDirectory(prefix="tf_i2i-studio-") as name:
        logger.info("starting the studio; Ctrl-C ends it")
        folder = Path(name).resolve()
        _confine_gradio(folder)
        import_extra("gradio", "studio", "the studio")
        for backend in shelf.values():  # so that the first picture is as quick as the rest
            if not backend.needs_style_pictures:  # Gatys would fetch weights that may never be used.
                backend.prepare(Request(min(backend.directions)))
        with closing(Desk(shelf, folder / "results")) as desk:
            yield f"http://{LOOPBACK}:{listener.getsockname()[1]}", _start(desk, listener)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise UserError(f"cannot use port {port}: {cause}; choose another with --port") from error


def _confine_gradio(folder: Path) -> None:
    """Variables set for other apps could share the page, open folders to it or start further servers."""
    for name in list(os.environ):
        if name.startswith("GRADIO_") or name in ("SYSTEM", "SPACE_ID"):
            del os.environ[name]
    os.environ.update(GRADIO_TEMP_DIR=str(folder), GRADIO_ANALYTICS_ENABLED="False")


def _start(desk: Desk, listener: socket.socket) -> threading.Thread:
    """Gradio's `launch` would bind a port of its own, and know nothing of the gate."""
    import uvicorn

    from tf_i2i.studio.gate import Gate
    from tf_i2i.studio.page import build_app

    app = Gate(build_app(desk), desk.folder)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False))
    # A daemon, as a graceful stop would wait for every open tab to close.
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise RuntimeError("the web server did not start")
        time.sleep(0.02)
    return thread
