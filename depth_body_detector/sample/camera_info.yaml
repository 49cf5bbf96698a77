camera_matrix:
  cols: 3
  data: [266.2847171760829, 0.0, 159.5, 0.0, 266.2847171760829, 119.5, 0.0, 0.0, 1.0]
  rows: 3
distortion_coefficients:
  cols: 5
  data: [0.0, 0.0, 0.0, 0.0, 0.0]
  rows: 1
distortion_model: plumb_bob
image_height: 240
image_width: 320
projection_matrix:
  cols: 4
  data: [266.2847171760829, 0.0, 159.5, 0.0, 0.0, 266.2847171760829, 119.5, 0.0, 0.0,
    0.0, 1.0, 0.0]
  rows: 3
