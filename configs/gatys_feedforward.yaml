# A small generator for one style: --a is a folder of photos and --b the painting.
method: gatys_feedforward
data: {load_size: 256, crop_size: 128, keep_shape: true}
style: {scale: 3}
# So small a network loses the scene unless the early blocks hold it too.
loss: {style: 4, smoothness: 1, content_blocks: [1, 1, 1, 1], style_blocks: [1, 1, 1, 0.4, 0.05]}
optimizer: {learning_rate: 2e-3, beta_1: 0.9, beta_2: 0.99}
train: {steps: 6000, average_decay: 0.99}
