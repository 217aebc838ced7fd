"""Pictures with boxes: reading Pascal VOC, COCO and YOLO, scoring, and writing COCO."""
