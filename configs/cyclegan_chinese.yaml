# Zhao and Li's CycleGAN for Chinese painting, with photos as A. For a GPU.
method: cyclegan
model: {blocks: 6}
loss: {cycle_a: 20, cycle_b: 10, identity: 0.1}
optimizer: {decay_from: 0.6667}  # 100 epochs flat, then 50 decaying
train: {steps: 75000}            # 150 epochs of 500 pictures
