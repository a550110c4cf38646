"""Emotion as a point in three dimensions, for words and for sentences."""
