import socket
import sys

import httpx
import psutil
import pytest

from tf_i2i.cli.main import main
from tf_i2i.studio.gate import MOST_MESSAGE_BYTES


def test_a_port_in_use_is_one_line(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert run_main(f"--port={port}") == 2
    assert capsys.readouterr().err.startswith(f"error: cannot use port {port}: address already in use")


@pytest.mark.parametrize(("flag", "cause"), [("--model=no_such", "no_such"), ("--port=70000", "70000")])
def test_mistakes_are_one_line(capsys, flag, cause):
    assert run_main(flag) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def run_main(flag):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("signal.signal", lambda *_: None)  # The test process keeps its own handlers.
        return main(["studio", flag])


@pytest.mark.skipif(sys.platform == "win32", reason="terminate() sends no signal there")
def test_it_is_private_whatever_the_variables_say_and_leaves_nothing(run_studio, tmp_path):
    private = tmp_path / "private.txt"
    private.write_text("private")
    variables = {
        "GRADIO_SERVER_NAME": "0.0.0.0",
        "GRADIO_SHARE": "True",
        "GRADIO_ANALYTICS_ENABLED": "True",
        "GRADIO_SSR_MODE": "True",
        "GRADIO_ROOT_PATH": "/elsewhere",
        "GRADIO_ALLOWED_PATHS": str(tmp_path),
        "GRADIO_TEMP_DIR": str(tmp_path),
    }
    with run_studio(**variables) as studio, httpx.Client(base_url=studio.address, trust_env=False) as client:
        client.timeout = None
        process = psutil.Process(studio.process.pid)
        assert [(one.laddr.ip, one.status) for one in process.net_connections()] == [("127.0.0.1", "LISTEN")]
        assert not process.children()
        config = client.get("/config").json()
        assert config["analytics_enabled"] is False
        assert config["root"] == studio.address

        (upload,) = client.post("/gradio_api/upload", files={"files": ("photo.jpg", b"with GPS")}).json()
        (folder,) = studio.temporary.glob("tf_i2i-studio-*")
        assert upload.startswith(str(folder.resolve()))
        result = folder.resolve() / "results" / "result.png"
        result.parent.mkdir()
        result.write_bytes(b"result")
        assert client.get(f"/gradio_api/file={result}").content == b"result"
        sideways = f"{result.parent}/%2e%2e/{upload.removeprefix(str(folder.resolve()))}"
        for path in private, upload, sideways, f"{studio.address}/config":
            refusal = client.get(f"/gradio_api/file={path}")
            assert (refusal.status_code, refusal.text) == (403, "The studio serves only its own results.")
        assert client.get(f"/gradio_api/file/{upload}").status_code == 404

        assert client.get("/", headers={"Host": "other.test"}).status_code == 403
        assert client.post("/gradio_api/upload", headers={"Origin": "http://other.test"}).status_code == 403
        assert client.post("/gradio_api/upload", content=iter([b"endless"])).status_code == 411
        assert client.post("/gradio_api/queue/join", content=bytes(MOST_MESSAGE_BYTES + 1)).status_code == 413

        studio.process.terminate()
        assert studio.process.wait() == 0
        assert not folder.exists()
        assert list(tmp_path.iterdir()) == [private]
