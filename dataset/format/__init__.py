"""How a store lies on disk: its log, its catalog, its shards and its journals."""
