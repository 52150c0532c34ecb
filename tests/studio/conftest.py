import os
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

COMMAND = [sys.executable, "-c", "import sys; from tf_i2i.cli.main import main; sys.exit(main())", "studio"]


@pytest.fixture(scope="session")
def run_studio(tmp_path_factory):
    """Runs the command on a free port, with a temporary folder of its own."""

    @contextmanager
    def run(*models, **variables):
        temporary = tmp_path_factory.mktemp("temporary")
        with subprocess.Popen(
            [*COMMAND, "--port=0", *(f"--model={model}" for model in models)],
            env=os.environ | variables | {"TMPDIR": str(temporary)},
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                address = process.stdout.readline().strip()
                assert address.startswith("http://127.0.0.1:")
                yield SimpleNamespace(address=address, process=process, temporary=temporary)
            finally:
                process.kill()

    return run
