"""What runs a model's steps: devices, processes, optimizers and the training loop."""
