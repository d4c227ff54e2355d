"""RLDS, as Open X-Embodiment has it, read without TensorFlow."""
