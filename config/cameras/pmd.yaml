# pmd (pmd_royale_ros_driver): 32FC1, taken to be metres. The topic starts with the driver's node name.
# Not tried on hardware.
/**:
  ros__parameters:
    depth_topic: pmd_royale_ros_camera_node/depth_image_0
