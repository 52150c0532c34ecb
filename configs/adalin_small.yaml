# A narrow AdaLIN model at 64 px: a visible result within an hour on a CPU.
method: adalin
data: {load_size: 72, crop_size: 64}
model: {channels: 24, blocks: 3, discriminator_channels: 32}
optimizer: {learning_rate: 3.0e-4}
train: {steps: 20000, average_decay: 0.998}
