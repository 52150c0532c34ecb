# A small generator for one style: --a is a folder of photos and --b the painting.
method: gatys_feedforward
data: {load_size: 256, crop_size: 128, keep_shape: true}
model: {shortcuts: true}
# Dilated kernels, and the fifth block, would see more padding than crop.
vgg: {rates: [1, 1, 1, 1, 1]}
style: {scale: 3}
loss: {style: 9, smoothness: 2, content_blocks: [0, 0.2, 0.6, 1], style_blocks: [0.7, 1, 1.2, 1.2, 0]}
optimizer: {learning_rate: 2e-3, beta_1: 0.9, beta_2: 0.99}
train: {steps: 6000, average_decay: 0.99}
translate: {max_side: 1024}  # On a larger picture the strokes are too fine to see.
