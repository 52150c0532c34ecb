format_version: 1
method: cyclegan
translate:
  max_side: 0
directions:
- a2b
- b2a
data:
  a: null
  b: null
  test_a: null
  test_b: null
  load_size: 28
  crop_size: 24
  keep_shape: false
  flip: true
optimizer:
  learning_rate: 0.001
  beta_1: 0.5
  beta_2: 0.999
  decay_from: 0.6667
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
  upsampling: transposed
  discriminator_channels: 2
loss:
  cycle_a: 10.0
  cycle_b: 10.0
  identity: 0.5
  history: 2
