# The progressive dense generator, tuned to learn from two pictures in minutes on a CPU.
method: single_pair
data: {size: 256, first_scale: 0.25}
model: {reflect: true, critic_channels: 24, critic_norm: false}
loss: {spatial_correlation: 0, total_variation: 0, structure: 0.12, layout: 10, layout_steps: 120}
optimizer:
  learning_rate: 1.0e-3
  beta_2: 0.99
  updates: 1
  decay_from: 0.7
  decay_to: 0.2
  stage_shares: [30, 30, 19, 14, 12]
train: {steps: 1050, average_decay: 0.9, precision: float32}  # So narrow a network is slower in 16 bits.
translate: {max_side: 512}  # Far above the training size, stripes and strokes are too fine to see.
