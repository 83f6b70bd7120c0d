"""Sending the record to an OpenTelemetry collector."""
