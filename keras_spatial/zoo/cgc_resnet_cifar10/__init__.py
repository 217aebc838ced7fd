"""A context-gated ResNet for CIFAR-10."""
