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
MOST_WHOLE_PROGRAMS = 3


def fitted_to_job(request: Request, job: media.Job, backend: Backend) -> Request:
    sources = [source for source, _ in job.pending]
    first = set(map(_size, sources[:8]))
    request = replace(request, pictures=len(sources), one_size=len(first) == 1 and None not in first)
    if len(sources) < 2 or not 1 < (at_once := backend.most_at_once(request)) <= len(sources) // 2:
        return request
    sizes = set()
    for source in sources:
        if media.is_video(source) or math.prod(size := _size(source) or (1, 1)) > SMALL_PIXELS:
            return request
        sizes.add(size)
    # With more sizes than programs, the threads' order would decide which sizes get one.
    return replace(request, at_once=at_once, one_size=request.one_size and len(sizes) <= MOST_WHOLE_PROGRAMS)


def _size(source: Path) -> tuple[int, int] | None:
    try:
        return picture_size(source)
    except UserError:
        return None
