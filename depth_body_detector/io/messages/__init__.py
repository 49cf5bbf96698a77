"""ROS messages, each built and parsed once, for rclpy and rosbags alike."""
