# Paints over the photo, from 128 px up, so that large shapes come first and cheaply.
method: gatys
# A little content loss in the first blocks keeps edges in place under heavy brushwork.
loss: {style: 15, smoothness: 0.3, content_blocks: [0.03, 0.03, 0, 1], style_blocks: [1, 1, 1, 0.5, 0.1]}
optimizer: {start: photo, coarsest_side: 128, iterations: 60, coarse_factor: 1.4, history: 15}
