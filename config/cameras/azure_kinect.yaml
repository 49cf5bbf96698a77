# Azure Kinect: 16UC1 millimetres or 32FC1 metres, with rational_polynomial distortion.
# Not tried on hardware.
/**:
  ros__parameters:
    depth_topic: depth/image_raw
    rectified: "false"
    frame_axes: optical  # though the frame is named depth_camera_link
