"""The routes. Each takes a typed request, calls the library once and returns the result."""
