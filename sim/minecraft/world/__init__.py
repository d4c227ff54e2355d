"""The built-in voxel world. It follows Minecraft's rules and scale, but it is not Minecraft."""
