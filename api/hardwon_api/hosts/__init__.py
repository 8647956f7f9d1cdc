"""Memory for coding agents: their hooks, the warm process that answers them, and setting both up."""
