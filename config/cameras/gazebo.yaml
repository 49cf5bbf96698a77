# Gazebo's rgbd_camera through ros_gz_bridge: 32FC1 metres, infinite outside the clip range.
# Without <optical_frame_id> its images name an x-forward frame, which the node notices from tf2.
# Not tried on hardware or in the simulator.
/**:
  ros__parameters:
    depth_topic: rgbd_camera/depth_image
