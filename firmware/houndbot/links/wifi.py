"""Keeps Wi-Fi joined beneath an MQTT link."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FIRST_WAIT_MS = 8000
_LONGEST_WAIT_MS = 30000
_NO_BROKER_MS = 60000


class WifiLink:
    """Never gives up, and ignores status codes: drivers blame the password for a missing router."""

    def __init__(self, wlan: "Any", config: dict, mqtt: "Any") -> None:
        self._wlan, self.mqtt = wlan, mqtt
        self._login = config["wifi_name"], config["wifi_password"]
        self._retry_ms = self._useful_ms = self.dropped = 0
        self._wait_ms = _FIRST_WAIT_MS
        wlan.active(True)
        wlan.config(pm=wlan.PM_NONE)  # power saving delays a stop by hundreds of milliseconds

    def send(self, payload: bytes) -> bool:
        return self.mqtt.send(payload)

    def poll(self, now_ms: int) -> list[bytes]:
        if self.mqtt.connected:
            self._useful_ms = now_ms
        # A driver can claim to be joined to a router that has forgotten it.
        if self._wlan.isconnected() and now_ms - self._useful_ms < _NO_BROKER_MS:
            self._wait_ms = _FIRST_WAIT_MS
            payloads = self.mqtt.poll(now_ms)
            self.dropped = self.mqtt.dropped
            return payloads
        self.mqtt.close(now_ms)
        self._useful_ms = now_ms
        if now_ms >= self._retry_ms:
            self._retry_ms = now_ms + self._wait_ms
            self._wait_ms = min(2 * self._wait_ms, _LONGEST_WAIT_MS)
            try:
                self._wlan.disconnect()
                self._wlan.connect(*self._login)
            except OSError:
                pass
        return []
