# The progressive dense generator with the paper's settings. Hours on a CPU.
method: single_pair
train: {steps: 10000}
