"""The checks that `Pipeline` makes of its own view: which way is up, the unit, the intrinsics, and blindness."""
