"""The one reader."""

import numpy as np
from PIL import Image, ImageOps

from tf_i2i.errors import UserError
from tf_i2i.files import PathLike


def read_rgb(path: PathLike, at_least: int | None = None) -> np.ndarray:
    """The first frame as upright sRGB uint8 [H, W, 3], without alpha."""
    try:
        with Image.open(path) as image:
            if at_least:
                image.draft(None, (at_least, at_least))
            return np.array(ImageOps.exif_transpose(image).convert("RGB"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error}") from error
