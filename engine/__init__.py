"""Text in, text and scores out: the Emotion Eliciting Machine as a library."""
