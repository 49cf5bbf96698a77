std_msgs/Header header
ObjectWithCovariance[] objects
