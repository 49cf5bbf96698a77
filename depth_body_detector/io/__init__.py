"""Image messages, calibrations, recordings, labelled sets and result files. Nothing here needs ROS."""
