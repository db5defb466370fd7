"""Checks an output against its receipt, without believing the proxy that wrote them."""
