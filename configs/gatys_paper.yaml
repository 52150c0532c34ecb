# From white noise at one scale, with equal blocks and no smoothing, as Yu, Li, Li and Hu describe.
method: gatys
