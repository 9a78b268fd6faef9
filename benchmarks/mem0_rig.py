"""mem0 on Byname's own embedder and its default local store. It runs in mem0's environment."""

import json
import sys
import time

from byname.models.embedder import Embedder


class SameEmbedder:
    def __init__(self, model, tokenizer):
        self._embedder = Embedder("", model, tokenizer)

    def embed(self, text, *_):
        return self._embedder.embed([text])[0].tolist()


def run(lines, questions, k, folder, model, tokenizer):
    from mem0 import Memory

    store = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384}
    unused = {"provider": "openai", "config": {"api_key": "none"}}  # built, and never called
    config = {"vector_store": {"provider": "qdrant", "config": store}, "llm": unused}
    memory = Memory.from_config(
        config | {"embedder": unused, "history_db_path": f"{folder}/log.db"}
    )
    memory.embedding_model = SameEmbedder(model, tokenizer)
    everyone = {"user_id": "everyone"}
    memory.search("Warm up.", filters=everyone)
    began = time.perf_counter()
    for line in lines:
        said = [{"role": "user", "content": f"{line['speaker']}: {line['text']}"}]
        memory.add(said, **everyone, infer=False, metadata={"turn": line["id"]})
    written = time.perf_counter()
    results = [memory.search(one, filters=everyone, top_k=k)["results"] for one in questions]
    searched = time.perf_counter()
    found = [[hit["metadata"]["turn"] for hit in hits] for hits in results]
    return {"found": found, "write": written - began, "search": searched - written}


if __name__ == "__main__":
    print(json.dumps(run(**json.load(sys.stdin))))
