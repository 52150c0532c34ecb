"""The metrics by name: what each compares, which way is better, and how it is computed."""

from typing import NamedTuple

from tf_i2i.metrics.distances import KID_SUBSET_SIZE, KID_SUBSETS
from tf_i2i.metrics.pixel import PSNR_CEILING, SSIM_SIGMA, SSIM_WINDOW


class Metric(NamedTuple):
    against: str  # "targets" or "sources": what the outputs are compared with.
    better: str
    protocol: dict[str, str]


_POOLED = {
    "extractor": "Inception v3, 2,048 pooled features, input (x - 128) / 128",
    "resizing": "antialiased bicubic to 299x299, in floats, as in clean-fid",
    "note": "not comparable with published FID or KID, which use other weights",
}
METRICS = {
    "fid": Metric(
        "targets", "lower", {**_POOLED, "method": "Frechet distance; compare at equal counts only"}
    ),
    "kid": Metric(
        "targets",
        "lower",
        {
            **_POOLED,
            "method": f"unbiased squared MMD, cubic kernel, mean of {KID_SUBSETS} seeded subsets of "
            f"min(outputs, targets, {KID_SUBSET_SIZE}); not scaled",
        },
    ),
    "sifid": Metric(
        "targets",
        "lower",
        {
            "extractor": "Inception v3, the 64 channels of Conv2d_2b at every position, input x / 127.5 - 1",
            "resizing": "none",
            "method": "Frechet distance for each pair, mean over outputs",
        },
    ),
    "ssim": Metric(
        "sources",
        "higher",
        {
            "extractor": "8-bit RGB",
            "resizing": "none",
            "method": f"{SSIM_WINDOW}x{SSIM_WINDOW} Gaussian window, sigma {SSIM_SIGMA}, K 0.01 and 0.03, "
            "valid positions, mean over channels and outputs",
        },
    ),
    "psnr": Metric(
        "sources",
        "higher",
        {
            "extractor": "8-bit RGB",
            "resizing": "none",
            "method": f"dB, mean over outputs, each at most {PSNR_CEILING:g} (equal pictures)",
        },
    ),
}
