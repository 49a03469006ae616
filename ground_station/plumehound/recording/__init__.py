"""What a run leaves behind: its log and its picture."""
