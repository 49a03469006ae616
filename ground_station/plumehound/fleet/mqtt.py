"""The station's MQTT connection. paho's thread only queues what arrives, so no payload can kill it."""

import queue
import socket
import threading
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from houndcore.messages import downlink_topic, uplink_topic
from plumehound.errors import InputError


class MqttLink:
    def __init__(self, host: str, port: int, fleet: str) -> None:
        self._address = host, port
        self._fleet = fleet
        self._arrived: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
        self._subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.reconnect_delay_set(1, 2)
        # Subscribing on every connect is what survives a broker restart.
        self._client.on_connect = self._subscribe
        self._client.on_subscribe = lambda *_: self._subscribed.set()
        self._client.on_socket_open = _send_at_once
        self._client.on_message = self._queue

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
            raise InputError(f"{where} did not accept the station; check its access rules.")
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def send(self, robot: str, payload: bytes) -> None:
        self._client.publish(downlink_topic(self._fleet, robot), payload)

    def receive(self, timeout_s: float) -> list[tuple[str, bytes]]:
        """Every (robot, payload) that has arrived, waiting up to `timeout_s` for the first."""
        try:
            first = self._arrived.get(timeout=timeout_s)
        except queue.Empty:
            return []
        return [first, *(self._arrived.get() for _ in range(self._arrived.qsize()))]

    def _subscribe(self, *_: Any) -> None:
        self._client.subscribe(uplink_topic(self._fleet, "+"))

    def _queue(self, _client: Client, _userdata: Any, message: MQTTMessage) -> None:
        if not message.retain:
            self._arrived.put((message.topic.split("/")[2], bytes(message.payload)))


def _send_at_once(_client: Client, _userdata: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
