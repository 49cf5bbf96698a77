# ifm O3R (ifm3d_ros2, which serves no other model): distance from the lens, taken to be 16UC1 millimetres or 32FC1 metres.
# Not tried on hardware.
/**:
  ros__parameters:
    depth_topic: ifm3d/camera/distance
    radial: true
