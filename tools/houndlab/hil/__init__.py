"""The hardware-in-the-loop bench: real firmware, broker and station around simulated wires."""
