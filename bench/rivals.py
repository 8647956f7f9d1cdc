"""The peers and the floors, each loaded with the corpus and given the same embedder. Their telemetry is off."""

import asyncio
import hashlib
import os
import sys
import uuid
from datetime import UTC, datetime
from itertools import batched

import numpy as np

from bench import corpus
from bench.common import MODEL

os.environ.update(
    MEM0_TELEMETRY="False",
    ANONYMIZED_TELEMETRY="False",
    GRAPHITI_TELEMETRY_ENABLED="false",
    MEM0_DIR=str(corpus.HOME / "mem0"),
)
UNUSED = {"api_key": "unused"}  # these clients are built and never called


def embed(text, *args, **options):
    return MODEL([text])[0].tolist()


def _fill(name, size, insert, batch=5000):
    if not (done := corpus.HOME / f"{name}-{size}.loaded").exists():
        for texts in batched(corpus.texts(size), batch):
            insert([str(uuid.uuid4()) for _ in texts], list(texts), corpus.SUMMED(texts).tolist())
        done.touch()


def chroma(size):
    import chromadb

    collection = chromadb.PersistentClient(str(corpus.HOME / f"chroma-{size}")).get_or_create_collection(
        "bench", embedding_function=None
    )
    _fill("chroma", size, lambda ids, texts, vectors: collection.add(ids, vectors, documents=texts))
    return (
        lambda query: collection.query([embed(query)], n_results=10)["ids"][0],
        lambda text: collection.add([str(uuid.uuid4())], [embed(text)], documents=[text]),
    )


def open_mem0(provider, folder, encode=embed):
    from mem0 import Memory

    folder.mkdir(parents=True, exist_ok=True)
    store = {"path": str(folder / "vectors"), "collection_name": "bench"} | (
        {} if provider == "chroma" else {"embedding_model_dims": 384}
    )
    store |= {"qdrant": {"on_disk": True}, "faiss": {"distance_strategy": "cosine"}}.get(provider, {})
    config = {"vector_store": {"provider": provider, "config": store}, "history_db_path": str(folder / "history.db")}
    memory = Memory.from_config(
        config | {part: {"provider": "openai", "config": UNUSED} for part in ("llm", "embedder")}
    )
    memory.embedding_model.embed = encode
    memory.embedding_model.embed_batch = lambda texts, *args, **options: [encode(text) for text in texts]
    return memory


def mem0(provider, size):
    from mem0.utils.lemmatization import lemmatize_for_bm25

    memory, now = open_mem0(provider, corpus.HOME / f"mem0-{provider}-{size}"), datetime.now(UTC).isoformat()

    def insert(ids, texts, vectors):  # what `add` stores, in bulk
        payloads = [
            {
                "data": text,
                "user_id": "u",
                "hash": hashlib.md5(text.encode()).hexdigest(),
                "created_at": now,
                "text_lemmatized": lemmatize_for_bm25(text),
            }
            for text in texts
        ]
        memory.vector_store.insert(vectors=vectors, ids=ids, payloads=payloads)

    _fill(f"mem0-{provider}", size, insert)
    return (
        lambda query: memory.search(query, top_k=10, filters={"user_id": "u"})["results"],
        lambda text: memory.add(text, user_id="u", infer=False),
    )


def langgraph(size):
    import pysqlite3

    sys.modules.setdefault("sqlite3", pysqlite3)
    from langgraph.store.base import PutOp
    from langgraph.store.sqlite import SqliteStore

    encoder = [corpus.SUMMED]
    connection = pysqlite3.connect(corpus.HOME / f"langgraph-{size}.db", check_same_thread=False, isolation_level=None)
    store = SqliteStore(
        connection, index={"dims": 384, "embed": lambda texts: encoder[0](texts).tolist(), "fields": ["text"]}
    )
    store.setup()
    _fill(
        "langgraph",
        size,
        lambda ids, texts, _: store.batch(
            [PutOp(("u",), id, {"text": text}) for id, text in zip(ids, texts, strict=True)]
        ),
        500,
    )
    encoder[0] = MODEL
    return lambda query: store.search(("u",), query=query, limit=10), lambda text: store.put(
        ("u",), str(uuid.uuid4()), {"text": text}
    )


def graphiti(uri, size):
    """Its hybrid node search. Its writes need an LLM, so its nodes are loaded directly."""
    os.environ.setdefault("OPENAI_API_KEY", "unused")
    from graphiti_core import Graphiti
    from graphiti_core.embedder import EmbedderClient
    from graphiti_core.search.search_config_recipes import NODE_HYBRID_SEARCH_RRF

    class Same(EmbedderClient):
        async def create(self, input_data):
            return embed(input_data if isinstance(input_data, str) else input_data[0])

    async def connect():
        client = Graphiti(uri, "neo4j", os.environ.get("NEO4J_PASSWORD", ""), embedder=Same())
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})  # it builds its indexes in the background
        return client

    run, group = asyncio.new_event_loop().run_until_complete, f"g{size}"
    client = run(connect())
    create = """UNWIND $rows AS row CREATE (n:Entity {uuid: row[0], name: row[1], summary: '',
        group_id: $group, created_at: datetime()})
        WITH n, row CALL db.create.setNodeVectorProperty(n, 'name_embedding', row[2])"""
    _fill(
        "graphiti",
        size,
        lambda *columns: run(
            client.driver.execute_query(create, rows=list(map(list, zip(*columns, strict=True))), group=group)
        ),
        2000,
    )
    return lambda query: run(client.search_(query, NODE_HYBRID_SEARCH_RRF, [group])).nodes, None


def bare_neo4j(memory):
    """An embedding and one query of the vector index that holds the corpus's methods."""
    from hardwon.store.neo4j.index import lane_key

    query, key = (
        "CALL db.index.vector.queryNodes($key, 10, $v) YIELD node RETURN node.id",
        lane_key(memory.space_name, "method"),
    )
    return lambda text: memory.space.store._run(query, key=key, v=np.array(embed(text)).tolist()), None
