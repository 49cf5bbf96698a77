"""The names of keypoints and postures."""

# COCO's, in its order. Left and right are the person's own.
KEYPOINTS = (
    "nose",
    *(
        f"{side}_{part}"
        for part in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)
# Pairs of indices into KEYPOINTS: the face, the torso, the arms and the legs.
SKELETON = (
    *((0, 1), (0, 2), (1, 3), (2, 4), (3, 5), (4, 6)),
    *((5, 6), (5, 11), (6, 12), (11, 12)),
    *((5, 7), (7, 9), (6, 8), (8, 10)),
    *((11, 13), (13, 15), (12, 14), (14, 16)),
)
POSTURES = ("standing", "sitting", "crouching", "lying")
VISIBLE = 0.5  # the confidence from which a keypoint counts as seen
