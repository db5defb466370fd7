"""What users write: jobs, their steps, and the bundled applications."""
