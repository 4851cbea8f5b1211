"""Turn a safetensors checkpoint of SmolLM2 or SmolLM3 into a GGUF file, with numpy alone."""

import json
import struct
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

# By `model_type`: llama.cpp's names for the architecture and for the tokenizer's way of splitting text.
_KINDS = {"llama": (gguf.MODEL_ARCH.LLAMA, "smollm"), "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe")}
_QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def gather(fetch: Callable[[str], Path]) -> dict[str, Path]:
    """The files of a checkpoint, by name. `fetch` gets one."""
    names = ["config.json", "tokenizer.json", "tokenizer_config.json"]
    if _read_json(fetch("config.json"))["model_type"] == "smollm3":
        shards = _read_json(fetch("model.safetensors.index.json"))["weight_map"].values()
        names += ["chat_template.jinja", *sorted(set(shards))]
    else:
        names.append("model.safetensors")
    return {name: fetch(name) for name in names}


def convert(sources: Mapping[str, Path], target: Path) -> None:
    """Write the checkpoint that `gather` found to `target`, at eight bits a weight."""
    config = _read_json(sources["config.json"])
    architecture, splitter = _KINDS[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        _add_shape(writer, config)
        writer.add_tokenizer_pre(splitter)
        _add_tokenizer(writer, sources, config)
        names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
        for name, path in sources.items():
            if name.endswith(".safetensors"):
                _add_tensors(writer, path, names, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: gguf.GGUFWriter, sources: Mapping[str, Path], config: dict[str, Any]) -> None:
    tokenizer = _read_json(sources["tokenizer.json"])
    merges, added = tokenizer["model"]["merges"], tokenizer["added_tokens"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    kinds = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in added
    }
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if "chat_template.jinja" in sources:
        writer.add_chat_template(sources["chat_template.jinja"].read_text(encoding="utf-8"))
    else:
        writer.add_chat_template(_read_json(sources["tokenizer_config.json"])["chat_template"])


def _add_tensors(
    writer: gguf.GGUFWriter, path: Path, names: gguf.TensorNameMap, config: dict[str, Any]
) -> None:
    for name, values in _read_tensors(path):
        if name.endswith("q_proj.weight"):
            values = _interleave(values, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            values = _interleave(values, config["num_key_value_heads"])
        new_name = names.get_name(name, try_suffixes=(".weight",))
        if new_name is None:
            raise ValueError(f"the tensor {name} has no place in this kind of model")
        if values.ndim == 1:
            writer.add_tensor(new_name, values)
        else:
            writer.add_tensor(new_name, gguf.quantize(values, _QUANTIZATION), raw_dtype=_QUANTIZATION)


def _read_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """numpy has no bfloat16, which is the upper half of a float32."""
    with path.open("rb") as file:
        (header_size,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_size))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            if entry["dtype"] != "BF16":
                raise ValueError(f"the tensor {name} is {entry['dtype']}, not BF16")
            start, end = entry["data_offsets"]
            file.seek(8 + header_size + start)
            halves = np.frombuffer(file.read(end - start), dtype="<u2")
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def _interleave(values: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates the two halves of each head; llama.cpp rotates neighbouring pairs."""
    return values.reshape(heads, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
