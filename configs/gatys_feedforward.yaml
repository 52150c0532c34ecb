# A small generator for one style: --a is a folder of photos and --b the painting.
method: gatys_feedforward
data: {load_size: 256, crop_size: 160, keep_shape: true}
style: {scale: 2}
loss: {style: 10, smoothness: 0.3, style_blocks: [1, 1, 1, 0.4, 0.05]}
optimizer: {learning_rate: 2e-3, beta_1: 0.9, beta_2: 0.99}
train: {steps: 3000, average_decay: 0.99}
