"""What the REST and gRPC clients share: their arguments, and a picture as the server should get it."""

import argparse
import io
import sys
from collections.abc import Callable
from pathlib import Path

from tf_i2i import UserError, media

Inputs = dict[str, bytes]


def encoded(path: Path) -> bytes:
    """Upright, in sRGB and as PNG: TensorFlow reads no HEIC, and ignores colour profiles."""
    file = io.BytesIO()
    media.read_picture(path).to_pil().save(file, "PNG", compress_level=1)
    return file.getvalue()


def main(predict: Callable[[str, str, str, Inputs], bytes], server: str) -> None:
    parser = argparse.ArgumentParser(description="Translates a picture on a TF Serving server.")
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path, help="a new .png file")
    parser.add_argument("--style", type=Path, help="a picture to take the style from, for an AdaLIN model")
    parser.add_argument("--server", default=server, help="default: %(default)s")
    parser.add_argument("--model", default="translator", help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.output.suffix.lower() != ".png" or arguments.output.exists():
        parser.error(f"{arguments.output} must be a .png file that does not exist yet")
    try:
        inputs, signature = {"image_bytes": encoded(arguments.input)}, "serving_default"
        if arguments.style:
            inputs["style_bytes"], signature = encoded(arguments.style), "with_style_image"
        arguments.output.write_bytes(predict(arguments.server, arguments.model, signature, inputs))
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
