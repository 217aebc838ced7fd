"""Object detection data: reading the labelling tools' formats, scoring, and writing COCO."""
