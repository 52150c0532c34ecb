# A narrow AdaLIN model at 96 px: a visible result within an hour on a CPU.
method: adalin
data: {load_size: 102, crop_size: 96, keep_shape: true}
model: {channels: 24, blocks: 3, discriminator_channels: 32}
optimizer: {learning_rate: 3.0e-4}
train: {steps: 12000, average_decay: 0.998}
