# The style-disentangled AdaLIN model with the paper's settings, at 256 px. For a GPU.
method: adalin
train: {steps: 167000}
