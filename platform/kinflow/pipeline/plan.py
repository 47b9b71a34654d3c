"""What a pipeline is to do, worked out from the settings and the command line."""

from dataclasses import dataclass

from kinflow.home import Home
from kinflow.own import own_definitions
from kinflow.settings import Settings
from kinflow_features.options import FeatureOptions
from kinflow_features.scores.propagation import Propagation
from kinflow_features.serving.own_views import all_views
from kinflow_features.serving.repository import Repository
from kinflow_streams.clock import HOUR
from kinflow_streams.sources.jetstream_options import JetstreamOptions
from kinflow_streams.sources.kafka_options import KafkaOptions


@dataclass(frozen=True)
class Plan:
    home: Home
    settings: Settings
    kafka: KafkaOptions | None = None
    is_endless: bool = False  # it does not stop at the end of the topics, and it retrains
    jetstream: JetstreamOptions | None = None

    def repository(self) -> Repository:
        url, views = self.settings.redis_url, all_views(own_definitions(self.settings.own))
        return Repository(self.home.feast, self.settings.project, url, views, self.settings.feast.link())

    def feature_options(self) -> FeatureOptions:
        settings = self.settings
        chosen = settings.propagation
        is_beta = chosen.strategy == "beta"
        propagation = (
            Propagation.beta(chosen.beta, chosen.steps) if is_beta else Propagation.constant(chosen.alpha, chosen.steps)
        )
        return FeatureOptions(
            propagation, settings.trend_half_life_hours * HOUR, settings.max_p_minor, own_definitions(settings.own)
        )
