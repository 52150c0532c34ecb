"""Pictures and video, in and out: the one reader and the one writer. Imports no TensorFlow."""

from tf_i2i.media.checking import check_pictures
from tf_i2i.media.folders import list_pictures
from tf_i2i.media.formats import is_video
from tf_i2i.media.jobs import Job, JobResult, plan_job, run_job
from tf_i2i.media.picture import Frame, Picture
from tf_i2i.media.reading import read_picture, read_rgb
from tf_i2i.media.resizing import fit_long_side, resize
from tf_i2i.media.sheets import contact_sheet
from tf_i2i.media.video import map_video
from tf_i2i.media.writing import check_output, map_picture, write_picture, write_rgb

__all__ = [
    "Frame",
    "Job",
    "JobResult",
    "Picture",
    "check_output",
    "check_pictures",
    "contact_sheet",
    "fit_long_side",
    "is_video",
    "list_pictures",
    "map_picture",
    "map_video",
    "plan_job",
    "read_picture",
    "read_rgb",
    "resize",
    "run_job",
    "write_picture",
    "write_rgb",
]
