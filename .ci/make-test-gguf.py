#!/usr/bin/env python3
"""Write SmolLM2-135M-Instruct as a GGUF file, to test against a real OpenAI-compatible server.

Usage: make-test-gguf.py OUTPUT.gguf
"""

import json
import sys

import gguf
import ml_dtypes  # noqa: F401  teaches numpy the checkpoint's bfloat16
import numpy as np
from safetensors.numpy import load_file

from axon_nb.downloads import fetch

described_by = ("config.json", "tokenizer.json", "tokenizer_config.json")
folder = fetch("HuggingFaceTB/SmolLM2-135M-Instruct", [*described_by, "model.safetensors"])
config, tokenizer, chat = (json.loads((folder / name).read_bytes()) for name in described_by)
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

out = gguf.GGUFWriter(sys.argv[1], "llama")
out.add_block_count(config["num_hidden_layers"])
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(heads["q_proj"])
out.add_head_count_kv(heads["k_proj"])
out.add_rope_freq_base(config["rope_theta"])
out.add_rope_dimension_count(config["hidden_size"] // heads["q_proj"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(tokens)
out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
out.add_bos_token_id(config["bos_token_id"])
out.add_eos_token_id(config["eos_token_id"])
out.add_add_bos_token(False)
out.add_chat_template(chat["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
q8 = gguf.GGMLQuantizationType.Q8_0
for key, weights in load_file(folder / "model.safetensors").items():
    weights = weights.astype(np.float32)
    if count := heads.get(key.split(".")[-2]):
        # GGUF interleaves the two rotary halves of each head.
        weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
    name = names.get_name(key, try_suffixes=(".weight",))
    if weights.ndim == 2:
        out.add_tensor(name, gguf.quants.quantize(weights, q8), raw_dtype=q8)
    else:
        out.add_tensor(name, weights)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
