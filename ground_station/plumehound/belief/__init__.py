"""Beliefs about where the source is, and the evidence that they rest on."""
