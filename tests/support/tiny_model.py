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


def checkpoint_files():
    """File name to content, as the hub would hold them."""
    special = ["<|im_start|>", "<|im_end|>"]
    tokens = [*special, *bytes_to_unicode().values(), "th"]
    config = {
        "vocab_size": len(tokens),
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
        "added_tokens": [{"content": token, "special": True} for token in special],
    }
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": json.dumps({"chat_template": TEMPLATE}).encode(),
        "model.safetensors": _safetensors(len(tokens)),
    }


def _safetensors(vocabulary):
    layer = "model.layers.0"
    shapes = {"model.embed_tokens": [vocabulary, WIDTH], "model.norm": [WIDTH]}
    shapes |= {f"{layer}.{name}_layernorm": [WIDTH] for name in ("input", "post_attention")}
    shapes |= {f"{layer}.self_attn.{name}_proj": [WIDTH, WIDTH] for name in "qkvo"}
    shapes |= {f"{layer}.mlp.{name}_proj": [WIDTH, WIDTH] for name in ("gate", "up", "down")}
    random, header, data = np.random.default_rng(0), {}, b""
    for name, shape in shapes.items():
        values = random.normal(0, 0.2, shape).astype(np.float32)
        raw = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data
