"""The model tier: a fast classifier and a slower judge."""
