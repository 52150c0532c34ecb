"""The methods in eager PyTorch, as references for the mathematics and for speed.

Nothing here imports TensorFlow or tf_i2i. With `settings` a resolved config as nested dicts, each
adversarial method has:

- `Trainer(settings, device)`, whose `step(a, b)` is one whole training step on [N, 3, H, W] pictures in
  [-1, 1] and returns the losses, and whose `tensors()` are its parameters under tf_i2i's weight names,
  for `shared.load` and `shared.gradients`;
- `translator(settings)`: the generator from a to b alone, and its tensors.
"""
