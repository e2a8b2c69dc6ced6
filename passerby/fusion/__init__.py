"""Merging the experts' answers: the join, MHSC, the rules and calibration."""
