"""Pages in the browser, served on loopback."""
