"""The network that tells which way is up in a frame, and how far away the scene is."""
