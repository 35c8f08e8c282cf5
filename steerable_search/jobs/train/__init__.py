"""Learn probes from a catalog, and turn them into its next version."""
