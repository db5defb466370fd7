"""The trusted side: plans a job, drives the protocol and delivers the output."""
