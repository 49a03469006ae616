"""Links to the station: send(payload) -> bool, poll(now_ms) -> payloads, `dropped`. None blocks."""
