"""The server's side of the review page. Its scripts and styles are in static/review/."""
