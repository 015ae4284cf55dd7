"""Clients, keys, transactions and the embedded server."""
