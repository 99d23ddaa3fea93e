"""Embeddings, from any model that litellm reaches or from a local ONNX one."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

from agent.model import quiet_imports, stand_in_key
from skill_store.errors import SkillwayError
from skill_store.settings import KnowledgeSettings

LOCAL = "local/"
BATCH = 32
MAX_TOKENS = 256
Vectors = NDArray[numpy.float32]


@cache
def _local(name: str) -> tuple[Any, Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from tokenizers import Tokenizer
    except ImportError as error:
        raise SkillwayError(
            "Local embeddings need Skillway's extra `local-embeddings`: install it, or unset them."
        ) from error

    def fetch(file: str) -> str:
        if Path(name).is_dir():
            return str(Path(name) / file)
        return cached if isinstance(cached := try_to_load_from_cache(name, file), str) else hf_hub_download(name, file)

    tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()
    return tokenizer, onnxruntime.InferenceSession(fetch("onnx/model.onnx"), providers=["CPUExecutionProvider"])


def _batch(settings: KnowledgeSettings, texts: Sequence[str]) -> Any:
    name = str(settings.embeddings)
    if not name.startswith(LOCAL):
        quiet_imports()
        import litellm

        key = stand_in_key(name, settings.api_base)
        reply = litellm.embedding(name, list(texts), api_base=settings.api_base, timeout=60, **key)
        return [item["embedding"] for item in reply.data]
    tokenizer, session = _local(name.removeprefix(LOCAL))
    encoded = tokenizer.encode_batch(list(texts))
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    inputs = {
        wanted.name: numpy.array([getattr(one, fields[wanted.name]) for one in encoded], numpy.int64)
        for wanted in session.get_inputs()
    }
    return (session.run(None, inputs)[0] * inputs["attention_mask"][..., None]).sum(axis=1)


def embed(settings: KnowledgeSettings, texts: Sequence[str]) -> Vectors:
    """One unit vector for each text."""
    try:
        rows = [row for at in range(0, len(texts), BATCH) for row in _batch(settings, texts[at : at + BATCH])]
    except SkillwayError:
        raise
    except Exception as error:  # each provider, the hub and the runtime have errors of their own
        raise SkillwayError(f"The embedding model {settings.embeddings} failed: {str(error)[:200]}") from error
    vectors = numpy.array(rows, numpy.float32)
    unit: Vectors = vectors / numpy.maximum(numpy.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return unit
