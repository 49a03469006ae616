"""The station's MQTT connection. paho's thread only queues what arrives, so no payload can kill it."""

import socket
import threading
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from houndcore.messages import MAX_BYTES, downlink_topic, uplink_topic
from plumehound.errors import InputError
from plumehound.fleet.inbox import Inbox


class MqttLink:
    def __init__(
        self, address: tuple[str, int], fleet: str, inbox: Inbox, login: tuple[str, str] | None = None
    ) -> None:
        self._address = address
        self._fleet = fleet
        self._inbox = inbox
        self._subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        if login:
            self._client.username_pw_set(*login)
        self._client.reconnect_delay_set(1, 2)
        self._client.on_disconnect = lambda *_: self._subscribed.clear()
        # Subscribing on every connect is what survives a broker restart.
        self._client.on_connect = self._subscribe
        self._client.on_subscribe = lambda *_: self._subscribed.set()
        self._client.on_socket_open = _send_at_once
        self._client.on_message = self._queue
        self._client.suppress_exceptions = True
        self._client.disable_logger()

    def __enter__(self) -> Self:
        where = "The broker at {}:{}".format(*self._address)
        try:
            self._client.connect(*self._address, keepalive=10)
        except OSError as error:
            raise InputError(
                f"{where} cannot be reached ({error}); start it or check the address."
            ) from error
        self._client.loop_start()
        if not self._subscribed.wait(10):
            self.__exit__()
            raise InputError(f"{where} did not accept the station; check the password and its access rules.")
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def connected(self) -> bool:
        return self._subscribed.is_set()

    def send(self, robot: str, payload: bytes) -> None:
        self._client.publish(downlink_topic(self._fleet, robot), payload)

    def _subscribe(self, *_: Any) -> None:
        self._client.subscribe(uplink_topic(self._fleet, "+"))

    def _queue(self, _client: Client, _userdata: Any, message: MQTTMessage) -> None:
        if not message.retain:
            # One byte too many is enough for the station to count it as oversized.
            self._inbox.put(message.topic.split("/")[2], bytes(message.payload[: MAX_BYTES + 1]))


def _send_at_once(_client: Client, _userdata: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
