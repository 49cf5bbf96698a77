"""The ROS 2 node and its companions; the only importer of rclpy."""
