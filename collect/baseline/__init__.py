"""A small behaviour-cloning model, to show that the data teaches."""
