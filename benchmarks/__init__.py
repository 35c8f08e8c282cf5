"""Each feature, timed or scored beside its baseline in the same run. See docs/speed.md."""
