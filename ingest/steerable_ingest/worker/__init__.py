"""The worker: pipeline.py takes a feed through the ledger, the loader and the writer."""
