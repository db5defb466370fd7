"""Existing Hadoop jobs, as further kinds of program: Streaming, mrjob and Java jars."""
