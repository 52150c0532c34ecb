# Photos as Chinese ink paintings.
format_version: 1
method: cyclegan
translate:
  max_side: 512
directions:
- a2b
data:
  a: null
  b: null
  test_a: null
  test_b: null
  load_size: 256
  crop_size: 128
  keep_shape: false
  flip: true
optimizer:
  learning_rate: 0.0005
  beta_1: 0.5
  beta_2: 0.999
  decay_from: 0.6667
train:
  steps: 3000
  seed: 0
  batch_size: 1
  average_decay: 0.995
  precision: auto
  devices: 0
  init_from: null
  accept_changed_data: false
  checkpoint_seconds: 120.0
  keep_checkpoints: 2
  log_every: 10
  sample_every: 500
  validate_every: 1000
  validation_pictures: 150
  validation_weights: null
  cache_megabytes: 1000
model:
  channels: 16
  blocks: 6
  upsampling: nearest
  shortcuts: true
  discriminator_channels: 32
loss:
  cycle_a: 20.0
  cycle_b: 10.0
  identity: 0.1
  history: 50
tutor:
  a: 0.0
  b: 30.0
  weights: timm/vgg16.tv_in1k
