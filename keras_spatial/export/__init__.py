"""ONNX and SavedModel files, from any backend, checked against `predict` before they are kept."""

from keras_spatial.export.exporting import ExportError, to_onnx, to_saved_model

__all__ = ["ExportError", "to_onnx", "to_saved_model"]
