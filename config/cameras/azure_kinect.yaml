# Azure Kinect: 16UC1 millimetres or 32FC1 metres, with rational_polynomial distortion.
# Not tried on hardware.
/**:
  ros__parameters:
    depth_topic: depth/image_raw
    rectified: "false"
