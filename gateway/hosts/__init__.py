"""The adapter contract, the kit, and the editing of hosts' files."""
