"""Runs the models in a worker process, so that the event loop never computes."""
