"""Three plain floats: for the handful of people in a frame, arrays cost more than they save."""

Vector = list[float]


def dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def combine(a: float, first: Vector, b: float, second: Vector) -> Vector:
    """The linear combination `a * first + b * second`."""
    return [a * first[0] + b * second[0], a * first[1] + b * second[1], a * first[2] + b * second[2]]


def covariance(variance: float, *directions: tuple[float, Vector]) -> list[Vector]:
    """The matrix of a variance in every direction, and for each (weight, vector) of more along that vector."""
    rows = [[variance, 0.0, 0.0], [0.0, variance, 0.0], [0.0, 0.0, variance]]
    for weight, vector in directions:
        rows = [combine(1, row, weight * value, vector) for row, value in zip(rows, vector, strict=True)]
    return rows
