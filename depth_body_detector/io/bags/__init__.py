"""ROS 1 bags and rosbag2: reading, recovery and writing."""
