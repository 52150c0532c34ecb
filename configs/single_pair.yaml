# The progressive dense generator, tuned to learn from two pictures in minutes on a CPU.
method: single_pair
data: {size: 256, whole_up_to: 104, crop_size: 50, crops: 4}
optimizer: {updates: 1, decay_to: 0.2, stage_shares: [12, 5, 5, 5, 7]}
train: {steps: 1700, average_decay: 0.9}
