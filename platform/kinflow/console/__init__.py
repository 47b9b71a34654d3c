"""The web console: static pages, and the routes that give them their data."""


def console_url(server: str) -> str:
    return f"{server}/console/"
