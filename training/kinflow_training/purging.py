"""Takes erased users' rows, and tags that nobody uses any more, out of every stored model version."""

from safetensors import safe_open

from kinflow_features.structures.table import Table
from kinflow_streams import durable
from kinflow_streams.key_index import KeyIndex
from kinflow_training.hashtags.vectors import TagVectors
from kinflow_training.registry import HASHTAGS, Registry


def purge_models(registry: Registry, erased: KeyIndex, used_tags: KeyIndex) -> None:
    for folder in registry.folders():
        if folder.parent.name == HASHTAGS:
            vectors = TagVectors.load(folder)
            if (is_unused := ~used_tags.has(vectors.keys) & (vectors.posts > 0)).any():
                vectors.blanked(is_unused).save(folder)
        for path in folder.glob("*.safetensors"):
            with safe_open(path, "numpy") as file:
                is_by_user = set(file.keys()) == {"keys", "values"}
            if is_by_user and (is_erased := erased.has((table := Table.load(path)).keys)).any():
                with durable.replacing(path) as draft:
                    Table(table.keys[~is_erased], table.values[~is_erased]).save(draft)
