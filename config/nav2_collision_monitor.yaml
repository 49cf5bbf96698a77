# Slows within 2 m of a person, and stops within 0.9 m of one or when the detector cannot tell. Needs guard_node.
# Add your other sensors to observation_sources. Not tried against a running Nav2.
collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    source_timeout: 0.5  # from Jazzy on, a silent source stops the robot; Humble ignores it
    polygons: [stop, slow]
    stop:
      type: circle
      radius: 0.9
      action_type: stop
      min_points: 4
    slow:
      type: circle
      radius: 2.0
      action_type: slowdown
      slowdown_ratio: 0.4
      min_points: 4
    observation_sources: [people, guard]
    people:
      type: pointcloud
      topic: people_points
      min_height: -0.5
      max_height: 2.5  # the default, 0.5, would leave only legs
    guard:
      type: pointcloud
      topic: guard_points
      min_height: -0.5
      max_height: 2.5
