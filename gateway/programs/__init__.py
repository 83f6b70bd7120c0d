"""What each program does, as tables and handlers. It sees only the `Call` protocol."""
