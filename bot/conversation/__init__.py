"""The conversation, written once for every platform."""
