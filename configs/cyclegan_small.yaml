# A narrow CycleGAN on 128 px crops: a visible result within an hour on a CPU.
method: cyclegan
data: {load_size: 200, crop_size: 128}
model: {channels: 16, blocks: 6, upsampling: nearest, shortcuts: true, discriminator_channels: 32}
tutor: {b: 10}
optimizer: {learning_rate: 5.0e-4, decay_from: 0.6667}
train: {steps: 4000, average_decay: 0.995, validate_every: 1000}
translate: {max_side: 512}  # Far above the training size, stripes and strokes are too fine to see.
