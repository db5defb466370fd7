"""The cost model: what a job will take in time, money and bytes. It does no I/O."""
