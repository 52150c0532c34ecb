format_version: 1
method: single_pair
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
  size: 32
  first_scale: 0.64
  whole_up_to: 24
  crop_size: 16
  crops: 2
optimizer:
  learning_rate: 0.001
  beta_1: 0.5
  beta_2: 0.99
  decay_from: 0.7
  decay_to: 0.2
  updates: 1
  stage_shares:
  - 1
  - 1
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
  channels: 4
  module: dense
  grow: true
  reflect: true
  critic_channels: 4
  critic_norm: false
loss:
  cycle: 1.0
  spatial_correlation: 0.0
  total_variation: 0.0
  gradient_penalty: 0.1
  structure: 0.12
  layout: 10.0
  layout_steps: 80
