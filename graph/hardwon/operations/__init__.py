"""The table of operations, from which the library, the command line, HTTP and MCP are all built."""
