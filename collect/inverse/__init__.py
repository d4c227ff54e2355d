"""An inverse dynamics model, which tells from the frames around a step what was done in it."""
