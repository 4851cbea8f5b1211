"""A Llama checkpoint with random weights, small enough to convert and load in an instant."""

import json
import struct

import numpy as np
from gguf.vocab import bytes_to_unicode

WIDTH = 64
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def checkpoint_files(model_type="llama"):
    """File name to content, as the hub would hold them."""
    special = ["<|im_start|>", "<|im_end|>"]
    tokens = [*special, *bytes_to_unicode().values(), "th"]
    added = ["<think>"] if model_type == "smollm3" else []
    config = {
        "model_type": model_type,
        "vocab_size": len(tokens + added),
        "max_position_embeddings": 8192,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000,
        "bos_token_id": 0,
        "eos_token_id": 1,
    }
    tokenizer = {
        "model": {"vocab": {token: n for n, token in enumerate(tokens)}, "merges": ["t h"]},
        "added_tokens": [
            {"content": token, "special": token in special, "id": (tokens + added).index(token)}
            for token in special + added
        ],
    }
    files = {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": json.dumps({"chat_template": TEMPLATE}).encode(),
    }
    shapes = _shapes(config["vocab_size"])
    if model_type == "llama":
        return files | {"model.safetensors": _safetensors(shapes)}
    places = {name: f"model-{n % 2}.safetensors" for n, name in enumerate(shapes)}
    for shard in places.values():
        files[shard] = _safetensors({name: shapes[name] for name in shapes if places[name] == shard})
    files["model.safetensors.index.json"] = json.dumps({"weight_map": places}).encode()
    return files | {"tokenizer_config.json": b"{}", "chat_template.jinja": TEMPLATE.encode()}


def _shapes(vocabulary):
    layer = "model.layers.0"
    shapes = {"model.embed_tokens": [vocabulary, WIDTH], "model.norm": [WIDTH]}
    shapes |= {f"{layer}.{name}_layernorm": [WIDTH] for name in ("input", "post_attention")}
    shapes |= {f"{layer}.self_attn.{name}_proj": [WIDTH, WIDTH] for name in "qkvo"}
    shapes |= {f"{layer}.mlp.{name}_proj": [WIDTH, WIDTH] for name in ("gate", "up", "down")}
    return shapes


def _safetensors(shapes):
    random, header, data = np.random.default_rng(0), {}, b""
    for name, shape in shapes.items():
        values = random.normal(0, 0.2, shape).astype(np.float32)
        raw = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data
