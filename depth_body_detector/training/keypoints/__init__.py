"""The keypoint recipe: adds skeletons, posture and facing to a model of the default recipe."""
