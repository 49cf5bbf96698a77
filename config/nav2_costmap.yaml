# Merge into your Nav2 parameters, and add people_layer to the costmap's `plugins` before the inflation layer.
# Not tried against a running Nav2.
local_costmap:
  local_costmap:
    ros__parameters:
      people_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        max_obstacle_height: 2.2  # the layer's own limit, 2.0 by default, caps that of each source
        observation_sources: people scan
        people:
          topic: /people_points
          data_type: PointCloud2
          marking: true
          clearing: false
          max_obstacle_height: 2.2
          obstacle_max_range: 6.0
          # Seconds. When the detector stops or cannot tell, the costmap is no longer current and the controller waits.
          expected_update_rate: 0.5
        # The cloud holds only people, so another sensor has to clear the cells that they have left.
        scan:
          topic: /scan
          data_type: LaserScan
          marking: false
          clearing: true
          max_obstacle_height: 2.2
          raytrace_max_range: 7.0
          inf_is_valid: true
