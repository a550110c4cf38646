"""Chat commands, each written once for every platform."""
