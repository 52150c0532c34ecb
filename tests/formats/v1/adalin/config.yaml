format_version: 1
method: adalin
translate:
  max_side: 0
directions:
- a2b
- b2a
data:
  a: a
  b: b
  test_a: null
  test_b: null
  load_size: 20
  crop_size: 16
  keep_shape: false
  flip: true
optimizer:
  learning_rate: 0.001
  beta_1: 0.5
  beta_2: 0.999
  decay_from: 0.5
train:
  steps: 4
  seed: 0
  batch_size: 1
  average_decay: 0.9
  precision: auto
  devices: 0
  init_from: null
  accept_changed_data: false
  checkpoint_seconds: 120.0
  keep_checkpoints: 2
  log_every: 1
  sample_every: 0
  validate_every: 2500
  validation_pictures: 150
  validation_weights: null
  cache_megabytes: 1000
model:
  channels: 2
  blocks: 1
  style_size: 8
  norm: adalin
  discriminator_channels: 2
  discriminator_scales: 1
loss:
  adversarial: 1.0
  reconstruction: 10.0
  cycle: 10.0
  latent: 10.0
  regularizer: 0.01
