"""A stand-in for RoboCasa, with what OpenTau's wrapper uses of it. Its kitchens are tables."""
