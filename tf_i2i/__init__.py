"""Unpaired image-to-image translation on TensorFlow and Keras 3."""
