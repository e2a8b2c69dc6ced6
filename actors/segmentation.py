"""A replica of the people-background segmentation."""

from actors.detector import DetectorActor


class SegmentationActor(DetectorActor):
    """Takes the same looks as a detector. The class gives it its name in `ps` and Ray's tools."""
