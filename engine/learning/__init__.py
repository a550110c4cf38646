"""Learning from reactions to the bot's own replies, and the gate that judges the result."""
