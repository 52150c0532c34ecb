# CycleGAN, the original recipe at 256 px. For a GPU.
method: cyclegan
optimizer: {decay_from: 0.6667}  # 100 epochs flat, then 50 decaying
train: {steps: 150000}           # 150 epochs of 1,000 pictures
