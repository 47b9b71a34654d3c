"""The durable record of every accepted event."""
