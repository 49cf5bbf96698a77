"""Small nodes that build on the detector, to run as they are or to copy."""
