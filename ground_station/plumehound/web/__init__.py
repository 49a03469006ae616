"""The operator's station: the live run, its page, and the playback of logs in the same page."""
