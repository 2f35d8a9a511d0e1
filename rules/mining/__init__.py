"""Rules that are learned from a graph: finding them, their file, and applying them. No TensorFlow."""
