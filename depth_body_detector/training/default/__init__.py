"""The default recipe: a gate and a stack, trained on rendered and real scenes."""
