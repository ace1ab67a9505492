"""Converts a SmolLM2 checkpoint to an 8-bit GGUF file.

conda-forge's llama.cpp has no converter, and llama.cpp's own needs PyTorch.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray

Weights = NDArray[np.float32]
QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def describe_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    text_by_id = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    control_ids = {token["id"] for token in tokenizer["added_tokens"]}
    ids = range(len(text_by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([text_by_id[number] for number in ids])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if n in control_ids else gguf.TokenType.NORMAL for n in ids]
    )
    # The chat template already opens with the token that would be added.
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)


def read_weights(path: Path) -> Iterator[tuple[str, Weights]]:
    for name, tensor in safetensors.deserialize(path.read_bytes()):
        if tensor["dtype"] != "BF16":
            raise SystemExit(f"{path}: {name} is {tensor['dtype']}, and only BF16 is supported")
        # NumPy has no bfloat16, which is the upper half of a float32.
        bits = np.frombuffer(tensor["data"], dtype="<u2").astype(np.uint32) << 16
        yield name, bits.view(np.float32).reshape(tensor["shape"])


def interleave_rotary_pairs(weights: Weights, head_size: int) -> Weights:
    """Transformers rotates row i of a head with row i + size/2; llama.cpp, adjacent rows."""
    rows = np.arange(len(weights)).reshape(-1, 2, head_size // 2)
    return weights[rows.transpose(0, 2, 1).ravel()]


def add_weights(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for source_name, weights in read_weights(checkpoint / "model.safetensors"):
        name = names.get_name(source_name, try_suffixes=[".weight"])
        if name is None:
            raise SystemExit(f"{source_name} is not a tensor of the Llama architecture")
        if name.endswith((".attn_q.weight", ".attn_k.weight")):
            weights = interleave_rotary_pairs(weights, head_size)
        if weights.ndim == 1:
            writer.add_tensor(name, weights)  # llama.cpp wants its norms in float32.
        else:
            writer.add_tensor(name, gguf.quantize(weights, QUANTIZATION), raw_dtype=QUANTIZATION)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a folder downloaded from Hugging Face")
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    args = parser.parse_args()

    config = json.loads((args.checkpoint / "config.json").read_bytes())
    writer = gguf.GGUFWriter(args.output, arch="llama")
    describe_architecture(writer, config)
    describe_tokenizer(writer, args.checkpoint)
    add_weights(writer, args.checkpoint, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
