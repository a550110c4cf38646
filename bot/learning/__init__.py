"""The nightly retrain, the versions that it makes, and the measure of their effect."""
