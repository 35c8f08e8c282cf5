"""The long work on a catalog: ingest, train, evaluate and copy."""
