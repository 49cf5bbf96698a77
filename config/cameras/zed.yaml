# Stereolabs ZED (zed_wrapper): 32FC1 metres or mono16 millimetres.
# Not tried on hardware.
/**:
  ros__parameters:
    depth_topic: zed/zed_node/depth/depth_registered
    rectified: "true"
