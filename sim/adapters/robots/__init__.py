"""robosuite (`suite`) and RoboCasa (`casa`). Only those two modules need the simulators."""
