"""Settings, folders, credentials and the shipped tables. Imports nothing from the gateway."""
