"""Scores of translated pictures: `evaluate` for files and folders, the rest for arrays in memory.

Importing this package imports no TensorFlow, and neither do SSIM and PSNR.
"""

from tf_i2i.metrics.distances import fid, kid
from tf_i2i.metrics.evaluation import evaluate
from tf_i2i.metrics.features import inception_features, sifid
from tf_i2i.metrics.pixel import psnr, ssim

__all__ = ["evaluate", "fid", "inception_features", "kid", "psnr", "sifid", "ssim"]
