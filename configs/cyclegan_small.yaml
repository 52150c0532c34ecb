# A narrow CycleGAN at 128 px: a visible result within an hour on a CPU.
method: cyclegan
data: {load_size: 143, crop_size: 128}
model: {channels: 24, blocks: 6, upsampling: nearest, discriminator_channels: 32}
optimizer: {learning_rate: 4.0e-4}
train: {steps: 12000, average_decay: 0.998}
