"""ONNX, LiteRT and SavedModel files, from any backend, checked before they are kept."""

from keras_spatial.export.exporting import ExportError, to_litert, to_onnx, to_saved_model

__all__ = ["ExportError", "to_litert", "to_onnx", "to_saved_model"]
