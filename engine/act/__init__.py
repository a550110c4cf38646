"""Affect Control Theory: what an event does to the impressions of those in it."""
