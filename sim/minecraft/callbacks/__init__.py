"""Callbacks. `demoreel.sim.callbacks` has their public names."""
