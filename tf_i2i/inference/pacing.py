"""What the files of a job say about the fastest way through it."""

import math
from dataclasses import replace
from pathlib import Path

from tf_i2i import media
from tf_i2i.errors import UserError
from tf_i2i.inference.backend import Backend, Request
from tf_i2i.media.checking import picture_size

SMALL_PIXELS = 512 * 512
"""Such a picture has too few tiles to keep several cores busy, and takes little memory."""


def fitted_to_job(request: Request, job: media.Job, backend: Backend) -> Request:
    sources = [source for source, _ in job.pending]
    request = replace(request, pictures=len(sources))
    if len(sources) < 2 or not 1 < (at_once := backend.most_at_once(request)) <= len(sources) // 2:
        return request
    if any(media.is_video(source) or _pixels(source) > SMALL_PIXELS for source in sources):
        return request
    return replace(request, at_once=at_once)


def _pixels(source: Path) -> int:
    try:
        return math.prod(picture_size(source))
    except UserError:
        return 0
