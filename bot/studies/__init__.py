"""Rating studies, as in sections 4.2 and 6.2 of the EEM paper."""
