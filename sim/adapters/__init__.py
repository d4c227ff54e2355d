"""One module for each outside simulator. `demoreel.simulators` says when each is imported."""
