"""Pictures and video, in and out: the one reader and the one writer. Imports no TensorFlow."""

from tf_i2i.media.folders import check_pictures, list_pictures
from tf_i2i.media.reading import read_rgb
from tf_i2i.media.resizing import fit_long_side, resize
from tf_i2i.media.sheets import contact_sheet
from tf_i2i.media.writing import write_rgb

__all__ = [
    "check_pictures",
    "contact_sheet",
    "fit_long_side",
    "list_pictures",
    "read_rgb",
    "resize",
    "write_rgb",
]
