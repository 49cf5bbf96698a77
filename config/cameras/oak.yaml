# Luxonis OAK (depthai_ros_driver, named oak): 16UC1, taken to be millimetres.
# Not tried on hardware.
/**:
  ros__parameters:
    depth_topic: oak/stereo/image_raw
