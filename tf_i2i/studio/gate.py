"""What may reach Gradio, whose own rules are wider than a private page needs.

Left alone, it answers to any host name, takes posts from any site, hands uploads back with their
metadata, and fetches any public address that follows `file=`.
"""

import os
import re
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_UPLOAD_BYTES = 500 * 10**6
MOST_MESSAGE_BYTES = 10**6
TOO_LARGE = f"The studio takes up to {MOST_UPLOAD_BYTES // 10**6} MB at a time."

FILE, UPLOAD = "/gradio_api/file=", "/gradio_api/upload"
ROUTES = re.compile(
    r"/(config|theme\.css|manifest\.json|favicon\.ico|(assets|static|svelte)/.+"
    r"|gradio_api/(info|upload|upload_progress|queue/join|queue/data|cancel|heartbeat/[\w-]+))?"
)
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


class Gate:
    def __init__(self, app: ASGIApp, results_folder: Path) -> None:
        self.app, self.results_folder = app, results_folder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = POLICY
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_with_policy)

    def _refusal(self, path: str, headers: Headers) -> PlainTextResponse | None:
        host = headers.get("host", "")
        if not LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The studio answers only its own page, on this computer.", 403)
        if path.startswith(FILE):
            if not Path(os.path.normpath(path.removeprefix(FILE))).is_relative_to(self.results_folder):
                return PlainTextResponse("The studio serves only its own results.", 403)
        elif not ROUTES.fullmatch(path):
            return PlainTextResponse("The studio has no such page.", 404)
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        limit = MOST_MESSAGE_BYTES + (MOST_UPLOAD_BYTES if path == UPLOAD else 0)
        if int(headers.get("content-length", 0)) > limit:
            return PlainTextResponse(TOO_LARGE, 413)
        return None
