"""One module for each outside simulator. `demoreel.plugins` says when each is imported."""
