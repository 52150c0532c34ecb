"""Times a photo through a freshly started studio: from the drop until the browser has drawn the result.

python benchmarks/studio.py PHOTO MODEL

The photo is first resized to 1024×1024.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

DRAWN = """name => document.querySelector('#status').innerText.includes(name)
    && [...document.querySelectorAll('#slider img')]
        .filter(img => img.complete && img.naturalWidth).length == 2"""


def main(photo: str, model: str) -> None:
    command = [Path(sys.executable).with_name("tf-i2i"), "studio", "--port=0", f"--model={model}"]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as studio:
            try:
                address = studio.stdout.readline().strip()
                print(f"start: {time.monotonic() - start:.1f} s")
                page.goto(address)
                page.get_by_text("Nothing chosen yet").wait_for()
                for name in "first", "second", "third":
                    path = Path(folder, f"{name}.jpg")
                    Image.open(photo).convert("RGB").resize((1024, 1024)).save(path, quality=95)
                    start = time.monotonic()
                    page.locator("#drop input[type=file]").set_input_files(path)
                    page.wait_for_function(DRAWN, arg=f"{name}-")
                    print(f"{name}: {time.monotonic() - start:.1f} s")
            finally:
                studio.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
