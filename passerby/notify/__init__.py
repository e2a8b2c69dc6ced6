"""Tells receivers about events, and MQTT brokers about the present."""
