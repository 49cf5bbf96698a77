# Intel RealSense (realsense2_camera): 16UC1 millimetres, rectified.
# Not tried on hardware.
/**:
  ros__parameters:
    depth_topic: camera/camera/depth/image_rect_raw
