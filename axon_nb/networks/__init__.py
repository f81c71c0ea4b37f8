"""Transformer encoders, all run by ONNX Runtime: Find's, the reader, and the entailment model."""
