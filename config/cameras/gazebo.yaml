# Gazebo's rgbd_camera through ros_gz_bridge: 32FC1 metres, infinite outside the clip range.
# Not tried on hardware or in the simulator.
/**:
  ros__parameters:
    depth_topic: rgbd_camera/depth_image
