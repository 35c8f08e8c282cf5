"""Points that a test can make again from their numbers."""

import uuid

import numpy as np

from steerable_search.storage.qdrant.interface import Point, VectorSpec

VECTORS = {"search": VectorSpec(4, searched=True), "tap": VectorSpec(3)}


def point_id(number):
    return str(uuid.UUID(int=number))


def numbers(points):
    return [uuid.UUID(point.id).int for point in points]


def vector(*values):
    return np.array(values, np.float32)


def point(number, **payload):
    search = vector(np.cos(number), np.sin(number), np.cos(number / 7), np.sin(number / 7))
    return Point(point_id(number), {"n": number, **payload}, {"search": search})
