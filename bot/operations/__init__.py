"""What an operator does beside running the bot: checks, backups and keys."""
