"""The layout of a store on disk: its log, its catalog, its shards and its journals."""
