"""Programs around the node: the player, the demo and what the launch files share."""
