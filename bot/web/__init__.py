"""The operator's dashboard and the raters' forms."""
