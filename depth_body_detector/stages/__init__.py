"""The stages of `Detector`, one a module."""
