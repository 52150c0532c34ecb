"""Sets up `.venv` with nothing but Python, and runs the demo or the tests in it.

python quickstart.py         train on a built-in pair, and write runs/demo/before_after.png
python quickstart.py test    run the tests; further arguments go to pytest
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
IN_PARALLEL = ["--numprocesses=2", "--dist=loadfile"]  # Most of the time goes into compiling, on one core.


def make_environment() -> None:
    """With the Python that TensorFlow is built for, which need not be the one that runs this."""
    version = (ROOT / ".python-version").read_text().strip()
    python = sys.executable if sys.version.startswith(f"{version}.") else shutil.which(f"python{version}")
    if not python or subprocess.call([python, "-m", "venv", ".venv"], cwd=ROOT):
        sys.exit(f"tf_i2i needs python{version} on the PATH: TensorFlow has no build for a newer Python")


def main(arguments: list[str]) -> int:
    if arguments and arguments[0] != "test":
        print(__doc__)
        return 0 if arguments[0] in ("-h", "--help") else 2
    if not PYTHON.exists():
        make_environment()
    print("Installing tf_i2i and TensorFlow into .venv", file=sys.stderr)
    install = ["-m", "pip", "install", "--quiet", "--editable", ".[test]" if arguments else "."]
    work = ["-m", "pytest", *IN_PARALLEL, *arguments[1:]] if arguments else ["examples/demo.py"]
    return subprocess.call([PYTHON, *install], cwd=ROOT) or subprocess.call([PYTHON, *work], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
