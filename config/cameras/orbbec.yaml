# Orbbec (orbbec_camera): 16UC1 millimetres.
# Not tried on hardware.
/**:
  ros__parameters:
    depth_topic: camera/depth/image_raw
