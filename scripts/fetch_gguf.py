# /// script
# requires-python = ">=3.11"
# dependencies = ["gguf~=0.19.0", "huggingface-hub", "ml-dtypes", "numpy", "safetensors>=0.8"]
# ///
"""Download a SmolLM3 model and save it as 4-bit GGUF: fetch_gguf.py REPOSITORY OUT.

Its chat template, taught to write tool calls, is saved beside OUT.
llama.cpp's own converter knows every architecture, but needs torch, which outweighs the model.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (teaches numpy the bfloat16 that the weights are stored in)
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import safe_open

Config = dict[str, Any]
Tensor = NDArray[np.float32]
WEIGHTS = "model*.safetensors"
FOUR_BIT, EIGHT_BIT = gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q8_0
"""llama.cpp's fastest x86 code is for the first. The embeddings, also the output, need more."""
NO_THINKING = "{%- set enable_thinking = false -%}"
"""On a processor, a thought takes minutes."""
WITH_CALLS = """
{%- set said = namespace(text=content) -%}
{%- for call in message.tool_calls or [] -%}
{%- set said.text = said.text ~ '<tool_call>\\n{"name": "' ~ call.function.name -%}
{%- set said.text = said.text ~ '", "arguments": ' ~ (call.function.arguments | tojson) -%}
{%- set said.text = said.text ~ '}\\n</tool_call>' -%}
{%- endfor -%}
{%- set content = said.text -%}"""


def fetch(repository: str, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        folder = Path(scratch)
        snapshot_download(
            repository, local_dir=folder, allow_patterns=["*.json", "*.jinja", WEIGHTS]
        )
        template = (folder / "chat_template.jinja").read_text("utf-8")
        out.with_suffix(".jinja").write_text(with_tool_calls(template), "utf-8")
        convert(folder, folder / out.name)
        (folder / out.name).replace(out)


def with_tool_calls(template: str) -> str:
    """llama.cpp recognises a call by how the template writes one, and SmolLM3's writes none."""
    start = template.index("{%- set content =")
    end = template.index("\n", start)
    return NO_THINKING + template[:end] + WITH_CALLS + template[end:]


def convert(folder: Path, out: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, "smollm3")
    add_architecture(writer, config)
    add_tokenizer(writer, folder)
    for shard in sorted(folder.glob(WEIGHTS)):
        add_weights(writer, shard, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_architecture(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = tokenizer["added_tokens"]
    ids: dict[str, int] = tokenizer["model"]["vocab"] | {it["content"]: it["id"] for it in added}
    tokens = sorted(ids, key=ids.__getitem__)
    # The server hides control tokens, and has to see the others, such as <tool_call>.
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.USER_DEFINED}
    types = {it["content"]: kinds[it["special"]] for it in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, file: Path, config: Config) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    with safe_open(file, framework="numpy") as weights:
        for stored in weights.offset_keys():
            tensor = weights.get_tensor(stored).astype(np.float32)
            if stored.endswith("q_proj.weight"):
                tensor = pair_rotary_rows(tensor, config["num_attention_heads"])
            elif stored.endswith("k_proj.weight"):
                tensor = pair_rotary_rows(tensor, config["num_key_value_heads"])
            name = names[stored.removesuffix(".weight")] + ".weight"
            if tensor.ndim == 1:
                writer.add_tensor(name, tensor)
            else:
                kind = FOUR_BIT if name.startswith("blk.") else EIGHT_BIT
                writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)


def pair_rotary_rows(tensor: Tensor, heads: int) -> Tensor:
    """Transformers rotates a head's first half against its second; llama.cpp rotates neighbours."""
    halves = tensor.reshape(heads, 2, -1, tensor.shape[1])
    return halves.swapaxes(1, 2).reshape(tensor.shape)


if __name__ == "__main__":
    fetch(sys.argv[1], Path(sys.argv[2]))
