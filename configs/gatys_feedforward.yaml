# A small generator for one style: --a is a folder of photos and --b the painting.
method: gatys_feedforward
data: {load_size: 256, crop_size: 160, keep_shape: true}
style: {scale: 3}
# So small a network loses the scene unless the third block holds it too.
loss: {style: 7, smoothness: 1, content_blocks: [0, 0, 1, 1], style_blocks: [1, 1, 1, 0.6, 0.1]}
optimizer: {learning_rate: 2e-3, beta_1: 0.9, beta_2: 0.99}
train: {steps: 4000, average_decay: 0.99}
