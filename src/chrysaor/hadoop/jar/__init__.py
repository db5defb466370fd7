"""Hadoop MapReduce jars. The driver runs here, and each job that it submits runs verified."""
