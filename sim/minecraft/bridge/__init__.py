"""A game behind a socket: the client, a server for the built-in world, and a check of servers."""
