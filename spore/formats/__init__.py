"""Trees in and out: model files and their migration, other libraries' models, and ONNX."""
