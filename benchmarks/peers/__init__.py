"""The methods in eager PyTorch, as references for the mathematics and for speed.

Nothing here imports TensorFlow or tf_i2i. Each module has a `Trainer(settings, device)`, where
`settings` is a resolved config as nested dicts, with:

- `step(a, b)`: one whole training step on [N, 3, H, W] pictures in [-1, 1], returning the losses;
- `translate(images)`: a to b;
- `tensors()`: its parameters under tf_i2i's weight names, for `shared.load` and `shared.gradients`.
"""
