"""The order of the steps that a call or a result takes."""
