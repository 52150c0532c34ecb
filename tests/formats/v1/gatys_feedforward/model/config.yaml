format_version: 1
method: gatys_feedforward
translate:
  max_side: 0
directions:
- a2b
data:
  a: null
  b: null
  test_a: null
  test_b: null
  load_size: 36
  crop_size: 32
  keep_shape: true
  flip: true
optimizer:
  learning_rate: 0.001
  beta_1: 0.9
  beta_2: 0.99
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
  upsampling: nearest
vgg:
  weights: vgg.safetensors
  rates:
  - 1
  - 1
  - 2
  - 2
  - 2
  strides:
  - 2
  - 2
  - 2
  - 2
loss:
  content: 1.0
  style: 4.0
  smoothness: 1.0
  content_blocks:
  - 1.0
  - 1.0
  - 1.0
  - 1.0
  style_blocks:
  - 1.0
  - 1.0
  - 1.0
  - 0.4
  - 0.05
style:
  scale: 3.0
