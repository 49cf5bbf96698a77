"""Points as a `PointCloud2`."""

from __future__ import annotations

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from ...arrays import Array
from ...io.messages.factory import byte_field

POINT_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1) for index, name in enumerate("xyz")
]


def cloud_message(header: Header, points: Array) -> PointCloud2:
    cloud = PointCloud2(header=header, height=1, width=len(points), fields=POINT_FIELDS, is_dense=True)
    cloud.point_step, cloud.row_step, cloud.data = 12, 12 * len(points), byte_field(np.asarray(points, np.float32))
    return cloud
