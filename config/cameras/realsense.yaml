# Intel RealSense (realsense2_camera): 16UC1, rectified, in millimetres for every model, the L515 included.
# Not tried on hardware.
/**:
  ros__parameters:
    depth_topic: camera/camera/depth/image_rect_raw
