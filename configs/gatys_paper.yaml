# From white noise at one scale, with content in the fourth block alone and no smoothing, as Yu, Li, Li and Hu describe.
method: gatys
