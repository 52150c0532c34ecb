"""What the browser is shown of a file: a small JPEG from the one reader, whatever the file's format."""

import secrets
from pathlib import Path

from tf_i2i import media

PREVIEW_SIDE = 1400


def preview_of(source: Path, folder: Path) -> Path:
    """Of a picture, or of an animation's first frame."""
    return write_preview(media.read_picture(source).frames[0], folder)


def write_preview(frame: media.Frame, folder: Path) -> Path:
    size = media.fit_long_side((frame.rgb.shape[0], frame.rgb.shape[1]), PREVIEW_SIDE)
    alpha = None if frame.alpha is None else media.resize(frame.alpha[..., None], size)[..., 0]
    path = folder / f"{secrets.token_hex(16)}.jpg"
    media.write_picture(path, media.Picture((media.Frame(media.resize(frame.rgb, size), alpha),)))
    return path
