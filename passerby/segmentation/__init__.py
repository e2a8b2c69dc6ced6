"""People-background segmentation."""
