"""The hashtag operations. Each takes its arguments in the query of a GET, or as the JSON body of a POST."""

import threading
from abc import abstractmethod
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from kinflow.api.access import require
from kinflow.api.guard import ALLOWED_VIEWS
from kinflow.api.served_home import ServedHome
from kinflow.queries import Queries
from kinflow_features.serving.views import HASHTAG_CHARTS, HASHTAG_EMBEDDING, HASHTAG_STATS, USER_HASHTAGS
from kinflow_streams.limits import MAX_ID_BYTES, MAX_TAGS

Text = Annotated[str, Field(max_length=MAX_ID_BYTES)]
Tags = Annotated[list[Text], Field(max_length=MAX_TAGS)]
SomeTags = Annotated[Tags, Field(min_length=1)]
Top = Annotated[int, Field(ge=1, le=1000)]


class Operation(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    view: ClassVar[str] = HASHTAG_EMBEDDING.name

    def views(self) -> set[str]:
        """Those that a token must allow."""
        return {self.view}

    @abstractmethod
    def run(self, queries: Queries) -> Any: ...


class Recommend(Operation):
    """More tags for a post, best first."""

    tags: Tags = []
    top: Top = 10
    user: Text | None = None
    prefix: Text = ""
    method: Literal["default", "co-occurrence", "mean-vector"] = "default"

    def views(self) -> set[str]:
        return {HASHTAG_STATS.name, USER_HASHTAGS.name} if self.user else {HASHTAG_STATS.name}

    def run(self, queries: Queries) -> Any:
        return _ranked(queries.recommender.recommend(self.tags, self.top, self.user, self.prefix, self.method))


class Similar(Operation):
    """The nearest tags, by cosine."""

    tags: SomeTags
    top: Top = 10

    def run(self, queries: Queries) -> Any:
        return _ranked(queries.explorer.similar(self.tags, self.top))


class Similarity(Operation):
    """The cosine of two tags' vectors."""

    first: Text
    second: Text

    def run(self, queries: Queries) -> Any:
        return {"similarity": queries.explorer.similarity(self.first, self.second)}


class Analogy(Operation):
    """The tags nearest to tag - minus + plus."""

    tag: Text
    minus: Text
    plus: Text
    top: Top = 10

    def run(self, queries: Queries) -> Any:
        return _ranked(queries.explorer.similar([self.tag, self.plus], self.top, [self.minus]))


class Cluster(Operation):
    """These tags, or the most used, grouped by average linkage."""

    tags: Tags = []
    top: Top = 40
    groups: Top = 8

    def run(self, queries: Queries) -> Any:
        return queries.explorer.cluster(self.tags, self.top, self.groups).groups


class Distance(Operation):
    """Word Mover's Distance between two posts' tags."""

    first: SomeTags
    second: SomeTags

    def run(self, queries: Queries) -> Any:
        return {"distance": queries.explorer.distance(self.first, self.second)}


class Trending(Operation):
    """The tags that have risen most over their usual rate."""

    view = HASHTAG_CHARTS.name
    top: Top = 10

    def run(self, queries: Queries) -> Any:
        return _ranked(queries.explorer.trending(self.top))


def tag_routes(served: ServedHome) -> APIRouter:
    router, one_at_a_time = APIRouter(prefix="/tags"), threading.Lock()  # the models load and cache as they go

    def run(operation: Operation, request: Request) -> Any:
        require(operation.views(), request.scope[ALLOWED_VIEWS])
        with one_at_a_time:
            return operation.run(served.queries)

    def add(kind: Any) -> None:
        def by_query(arguments: Annotated[kind, Query()], request: Request) -> Any:
            return run(arguments, request)

        def by_body(arguments: kind, request: Request) -> Any:
            return run(arguments, request)

        name = kind.__name__.lower()
        router.get(f"/{name}", name=name, description=kind.__doc__)(by_query)
        router.post(f"/{name}", name=name, description=kind.__doc__)(by_body)

    for kind in Operation.__subclasses__():
        add(kind)
    return router


def _ranked(scored: Iterable[tuple[str, float]]) -> list[dict[str, Any]]:
    return [{"tag": tag, "score": float(score)} for tag, score in scored]
