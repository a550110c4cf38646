"""The recurrent EEM of the paper, its baselines and its evaluation."""
