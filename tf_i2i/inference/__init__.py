"""Applying a model to pictures, folders and video. Each runtime is imported by its first translation."""

from tf_i2i.inference.backend import Backend, Interrupted, Progress, Request
from tf_i2i.inference.loading import load
from tf_i2i.inference.translator import Translator

__all__ = ["Backend", "Interrupted", "Progress", "Request", "Translator", "load"]
