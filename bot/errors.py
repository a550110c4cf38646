class UserError(Exception):
    """A mistake that the operator can mend. The message names it and the remedy."""
