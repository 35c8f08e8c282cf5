"""The probe trainer: directions, the identity space, calibration and metrics."""
