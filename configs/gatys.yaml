# Paints over the photo, from 128 px up, so that large shapes come first and cheaply.
method: gatys
loss: {style: 15, smoothness: 0.3, style_blocks: [1, 1, 1, 0.5, 0.1]}
optimizer: {start: photo, coarsest_side: 128, iterations: 70, coarse_factor: 1.3, history: 15}
