# Copy and edit, then: ros2 launch depth_body_detector detect.launch.py params_file:=my.yaml
# docs/node.md lists every parameter.
/**:
  ros__parameters:
    depth_topic: /camera/depth/image_raw
    min_score: 0.7
    max_range: 6.0
    rotation: auto
