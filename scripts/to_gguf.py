"""Writes a Llama-shaped model with a byte-level tokenizer, such as SmolLM2, as one GGUF file for llama.cpp or Ollama.

MODEL is a hub id, or a folder that `kglm sparql train` wrote, whose LoRA adapter is merged into its base model.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
from huggingface_hub import hf_hub_download

# A tuned model was taught to go on from the bare question and a line break.
TUNED_TEMPLATE = "{% for message in messages if message.role == 'user' %}{{ message.content + '\\n' }}{% endfor %}"


def file_of(model: str, name: str) -> Path:
    return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))


def read_json(model: str, name: str) -> Any:
    return json.loads(file_of(model, name).read_text())


def merged_weights(base: str, adapter: Path | None) -> dict[str, Any]:
    from safetensors.torch import load_file  # PyTorch reads bfloat16, and takes seconds to import.

    weights = {name: tensor.float() for name, tensor in load_file(file_of(base, "model.safetensors")).items()}
    if adapter:
        settings, factors = (
            read_json(str(adapter), "adapter_config.json"),
            load_file(adapter / "adapter_model.safetensors"),
        )
        if settings["peft_type"] != "LORA" or settings.get("use_rslora"):
            raise SystemExit("only a plain LoRA adapter can be merged")
        for name in (name for name in factors if name.endswith("lora_A.weight")):
            change = factors[name.replace("lora_A", "lora_B")].float() @ factors[name].float()
            target = name.removeprefix("base_model.model.").replace(".lora_A", "")
            weights[target] += settings["lora_alpha"] / settings["r"] * change
    return weights


def add_network(writer: gguf.GGUFWriter, config: Any, weights: dict[str, Any], kind: str) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in weights.items():
        values = tensor.numpy()
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring values, where transformers pairs the two halves of a head.
            values = values.reshape(-1, 2, half_head, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        stored = gguf.GGMLQuantizationType[kind.upper() if values.ndim > 1 else "F32"]
        writer.add_tensor(
            names.get_name(name, try_suffixes=[".weight"]) or name, gguf.quantize(values, stored), raw_dtype=stored
        )


def add_tokenizer(writer: gguf.GGUFWriter, base: str, is_tuned: bool) -> None:
    tokenizer, settings = read_json(base, "tokenizer.json"), read_json(base, "tokenizer_config.json")
    ids, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(TUNED_TEMPLATE if is_tuned else settings["chat_template"])


def convert(model: str, output: Path, kind: str) -> None:
    adapter = Path(model) if Path(model, "adapter_config.json").is_file() else None
    base = read_json(model, "adapter_config.json")["base_model_name_or_path"] if adapter else model
    config = read_json(base, "config.json")
    if config["model_type"] != "llama":
        raise SystemExit(f"{base} is a {config['model_type']} model; use llama.cpp's own convert_hf_to_gguf.py")
    writer = gguf.GGUFWriter(output, "llama")
    add_network(writer, config, merged_weights(base, adapter), kind)
    add_tokenizer(writer, base, is_tuned=Path(model, "sparql.json").is_file())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("output", type=Path)
    parser.add_argument("--type", default="f16", choices=["f32", "f16", "bf16", "q8_0"])
    args = parser.parse_args()
    convert(args.model, args.output, args.type)
