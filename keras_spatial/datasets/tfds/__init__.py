"""TensorFlow Datasets: builders of the generated sets, and any set as input to a model."""
