"""The status page: one view of a run's report, served while it lasts or written to a file."""
