"""Converts a Whisper checkpoint for faster-whisper. Arguments: its folder, and the one to write.

CTranslate2's own converter needs PyTorch, which is larger than all the rest together.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.tensors = {
            name.removeprefix("model."): tensor for name, tensor in load_file(path).items()
        }

    def linear(self, spec: Any, *names: str) -> None:
        """Several are stacked. Whisper's key projections have no bias."""
        weights = [self.tensors[f"{name}.weight"] for name in names]
        biases = [
            self.tensors.get(f"{name}.bias", np.zeros(len(weight), weight.dtype))
            for name, weight in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def attention(self, spec: Any, name: str, stacks: list[list[str]]) -> None:
        for linear, parts in zip(spec.linear, stacks, strict=True):
            self.linear(linear, *(f"{name}.{part}_proj" for part in parts))
        self.norm(spec.layer_norm, f"{name}_layer_norm")

    def transformer(self, spec: Any, side: str) -> None:
        spec.position_encodings.encodings = self.tensors[f"{side}.embed_positions.weight"]
        self.norm(spec.layer_norm, f"{side}.layer_norm")
        for nth, layer in enumerate(spec.layer):
            name = f"{side}.layers.{nth}"
            self.attention(layer.self_attention, f"{name}.self_attn", [["q", "k", "v"], ["out"]])
            if side == "decoder":
                self.attention(
                    layer.attention, f"{name}.encoder_attn", [["q"], ["k", "v"], ["out"]]
                )
            self.linear(layer.ffn.linear_0, f"{name}.fc1")
            self.linear(layer.ffn.linear_1, f"{name}.fc2")
            self.norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")


def convert(source: Path, target: Path) -> None:
    config, generation, tokenizer = (
        json.loads((source / f"{name}.json").read_bytes())
        for name in ("config", "generation_config", "tokenizer")
    )
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    checkpoint = Checkpoint(source / "model.safetensors")
    checkpoint.linear(spec.encoder.conv1, "encoder.conv1")
    checkpoint.linear(spec.encoder.conv2, "encoder.conv2")
    checkpoint.transformer(spec.encoder, "encoder")
    checkpoint.transformer(spec.decoder, "decoder")
    embeddings = checkpoint.tensors["decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings

    ids = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    spec.register_vocabulary(sorted(ids, key=ids.get))
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir(exist_ok=True)
    spec.save(str(target))
    shutil.copy(source / "tokenizer.json", target)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
