"""Hugging Face's encoders with LoRA adapters (Hu et al. 2022), and the adapters that we ship."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import nn

from course_kit.data.tasks import LABELS, Kind
from course_kit.files import ASSETS, write_atomically
from course_kit.finetuning.pair_encoders import PretrainedPairs
from course_kit.finetuning.predictor import Predictor
from course_kit.huggingface import LABSE, MBERT, XLMR
from course_kit.memory import PRETRAINED_TOKENS
from course_lib.devices import best_device, half_precision
from course_lib.errors import CourseError
from course_lib.models import Classifier, SpanExtractor

FORMAT = 1
ADAPTERS = ASSETS / "adapters"
ENCODERS = {"mBERT": MBERT, "XLM-R": XLMR, "LaBSE": LABSE}


@dataclass(frozen=True)
class AdapterConfig:
    """Which encoder is adapted, for what, and how."""

    encoder: str  # its name on Hugging Face
    kind: Kind
    rank: int = 8
    alpha: int = 16
    frozen_layers: int = 2  # the lowest, which get no adapters


def new_adapted_model(config: AdapterConfig) -> Predictor:
    """An untrained head and adapters on every linear map above the frozen layers.

    The encoder's own weights become buffers outside `state_dict`, so that a checkpoint holds only
    what is trained: 1 million numbers, and not up to 470 million.
    """
    import peft
    from peft.tuners.lora import LoraLayer

    body = PretrainedPairs(config.encoder)
    encoder = body.model
    encoder.pooler = None
    if encoder.device.type == "cpu" and half_precision(encoder.device, on_cpu=True):
        encoder.set_attn_implementation("eager")  # the fused kind is slow in bfloat16 there
    lora = peft.LoraConfig(
        r=config.rank,
        lora_alpha=config.alpha,
        target_modules=["query", "key", "value", "dense"],
        layers_to_transform=list(range(config.frozen_layers, encoder.config.num_hidden_layers)),
    )
    peft.inject_adapter_in_model(lora, encoder)
    for module in encoder.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0  # one pass over the data cannot overfit much, and on a CPU it is slow
        if isinstance(module, LoraLayer):
            module.cast_input_dtype_enabled = False  # mixed precision would only cast it back
        for name, weight in list(module.named_parameters(recurse=False)):
            if not weight.requires_grad:
                delattr(module, name)
                module.register_buffer(name, weight.detach(), persistent=False)
    nli = config.kind == "nli"
    model = Classifier(body, body.dim, len(LABELS)) if nli else SpanExtractor(body, body.dim)
    return Predictor(model.to(best_device()), body.layout, batch_tokens=PRETRAINED_TOKENS)


def adapter_path(encoder: str, task: str, folder: Path = ADAPTERS) -> Path:
    """For one of `ENCODERS`, and `xnli` or `xquad`."""
    return folder / f"{encoder}-{task}.safetensors".lower()


def save_adapted_model(
    path: Path, predictor: Predictor, config: AdapterConfig, training: dict[str, Any]
) -> None:
    """The adapters and the head in half precision. `training` says how they were made."""
    header = {"format": FORMAT, "config": asdict(config), "training": training}
    state = {name: x.to("cpu", torch.float16) for name, x in predictor.model.state_dict().items()}
    write_atomically(path, safetensors.torch.save(state, {"adapter": json.dumps(header)}))


def read_adapter_header(path: Path) -> dict[str, Any]:
    """The `config` and the `training` that `save_adapted_model` wrote."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["adapter"])
        if header["format"] > FORMAT:
            raise CourseError(f"{path} is from a newer version of the course; update the course.")
        return header | {"config": AdapterConfig(**header["config"])}
    except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError):
        raise CourseError(f"{path} is missing or damaged; install the course again.") from None


def load_adapted_model(path: Path) -> Predictor:
    """For prediction only: the adapters are added into the encoder's weights, which is faster."""
    from peft.tuners.lora import LoraLayer

    predictor = new_adapted_model(read_adapter_header(path)["config"])
    predictor.model.load_state_dict(safetensors.torch.load(path.read_bytes()))
    for module in predictor.model.modules():
        if isinstance(module, LoraLayer):
            module.merge()
    predictor.model.eval()
    return predictor
