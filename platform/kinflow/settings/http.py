"""Where the HTTP server listens, and who may use it."""

from pydantic import Field, SecretStr

from kinflow.settings.section import Positive, Section


class ViewToken(Section):
    token: SecretStr
    views: list[str] = Field(min_length=1)


class HttpSettings(Section):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(default=6580, ge=0, le=65535)
    max_ids: int = Field(default=5000, ge=1)
    commit_timeout_seconds: Positive = 30
    read_token: SecretStr | None = None
    write_token: SecretStr | None = None
    view_tokens: list[ViewToken] = []
    own_views: list[str] = Field(default=[], repr=False)  # no setting: it follows from `own`
