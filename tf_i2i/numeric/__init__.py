"""The layers' arithmetic on NumPy arrays. Nothing here imports TensorFlow."""
