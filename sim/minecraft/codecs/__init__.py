"""The action codecs that take Minecraft's 16 controls."""
