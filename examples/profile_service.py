"""A downstream service. It needs stock Feast and a Feast repository, and nothing of kinflow's.

python examples/profile_service.py .kinflow/feast
curl localhost:8000/users/alice
"""

import argparse
import socket
from typing import Any

import uvicorn  # Feast brings it, and FastAPI
from fastapi import FastAPI, HTTPException
from feast import FeatureStore


def service(store: FeatureStore) -> FastAPI:
    app = FastAPI()
    engagement = store.get_feature_service("user_engagement")

    @app.get("/users/{user}")
    def profile(user: str) -> dict[str, Any]:
        rows = [{"user_id": user}]
        counts = {name: values[0] for name, values in store.get_online_features(engagement, rows).to_dict().items()}
        if counts["followers"] is None and counts["posts"] is None:  # unknown and erased users read as null
            raise HTTPException(404, "There is no such user.")
        found = store.get_online_features(
            ["user_demographics:adult_eligible", "user_hashtags:top_tags"], rows
        ).to_dict()
        return {
            "user": user,
            "followers": counts["followers"] or 0,
            "posts": counts["posts"] or 0,
            "interests": (found["top_tags"][0] or [])[:3],
            "may_see_adult_content": found["adult_eligible"][0] is True,  # an unknown age is a no
        }

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Serves users' profiles from Feast's online store.")
    parser.add_argument("repository")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one")
    given = parser.parse_args()
    server = uvicorn.Server(uvicorn.Config(service(FeatureStore(repo_path=given.repository)), log_level="warning"))
    with socket.create_server(("127.0.0.1", given.port)) as listener:
        print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
        server.run([listener])
