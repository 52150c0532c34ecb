"""Many pictures laid out as one."""

from collections.abc import Sequence
from itertools import accumulate, zip_longest

import numpy as np
from PIL import Image, ImageDraw, ImageFont

GAP = 4
LABEL_SIZE = 13


def contact_sheet(rows: Sequence[Sequence[np.ndarray]], labels: Sequence[str] | None = None) -> np.ndarray:
    """A grid of uint8 [H, W, 3] pictures of any sizes, on white. `labels` head the columns."""
    font = ImageFont.load_default(LABEL_SIZE)
    label_widths = [int(font.getlength(label)) + 1 for label in labels or ()]
    picture_widths = [[picture.shape[1] for picture in row] for row in rows]
    widths = [max(column) for column in zip_longest(label_widths, *picture_widths, fillvalue=0)]
    heights = [max((picture.shape[0] for picture in row), default=0) for row in rows]
    lefts = list(accumulate((width + GAP for width in widths), initial=GAP))
    first_top = LABEL_SIZE + 3 * GAP if labels else GAP
    tops = list(accumulate((height + GAP for height in heights), initial=first_top))

    sheet = Image.new("RGB", (lefts[-1], tops[-1]), "white")
    for left, label in zip(lefts, labels or (), strict=False):
        ImageDraw.Draw(sheet).text((left, GAP), label, fill="black", font=font)
    for top, row in zip(tops, rows, strict=False):
        for left, picture in zip(lefts, row, strict=False):
            sheet.paste(Image.fromarray(np.asarray(picture)), (left, top))
    return np.array(sheet)
