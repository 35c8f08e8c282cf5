"""The ingestion worker: feeds, images and encoders."""
