"""The web page. Gradio is imported only after the models and the port have been checked."""

from tf_i2i.studio.server import serving

__all__ = ["serving"]
