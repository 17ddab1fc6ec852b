"""Do bfloat16 and torch.compile speed up training on this CPU? python benchmarks/speedups.py

The Transformer and the LSTM train on the same batches in each way, and the ways take turns.
torch.compile needs a C++ compiler, and takes some minutes.
"""

import time
from collections.abc import Callable
from functools import partial

import speed
import torch

from course_lib.data.batching import Batch
from course_lib.devices import half_precision
from course_lib.errors import CourseError
from course_lib.models import RNN, RNNConfig, Seq2Seq, Transformer

LSTM = RNNConfig(3000, 3000, dim=128, dropout=0.1, attention=True)
SMOOTHING = 0.1


def lstm_operations(batches: list[Batch]) -> float:
    """As `speed.training_operations`: an LSTM has eight square matrices, and attention four."""
    per_source = (8 + 2) * LSTM.dim**2
    per_target = per_source + LSTM.dim * LSTM.target_vocab
    return speed.linear_operations(per_source, per_target, batches)


def compiled_transformer() -> Transformer:
    """Layer by layer, for any shape of batch, so that like layers share their compiled code."""
    model = Transformer(speed.CONFIG)
    for layer in (*model.encoder.layers, *model.decoder.layers):
        layer.compile(dynamic=True)
    return model


def main() -> None:
    options, (batches, _) = speed.read_options(__doc__), speed.prepared_batches()
    builders: dict[str, Callable[[], Seq2Seq]] = {
        "Transformer": partial(Transformer, speed.CONFIG),
        "LSTM": partial(RNN, LSTM),
    }
    steps = {name: speed.stepper(build(), SMOOTHING) for name, build in builders.items()}
    if half_precision(torch.device("cpu"), on_cpu=True):
        for name, build in builders.items():
            steps[f"{name}, bfloat16"] = speed.stepper(build(), SMOOTHING, half=True)
    else:
        print("This CPU has no bfloat16 instructions.")

    start = time.perf_counter()
    steps["Transformer, compiled"] = compiled = speed.stepper(compiled_transformer(), SMOOTHING)
    for batch in batches:  # so that no shape is compiled during the race
        compiled(batch)
    print(f"Compiling, with a first pass over the batches: {time.perf_counter() - start:.0f} s")

    def update(name: str, i: int) -> None:
        steps[name](batches[i])

    seconds = speed.race({x: partial(update, x) for x in steps}, len(batches), options.rounds)
    tokens, rate = sum(len(batch.loss_positions) for batch in batches), speed.multiply_rate()
    operations = {
        "Transformer": speed.training_operations(speed.CONFIG, batches),
        "LSTM": lstm_operations(batches),
    }
    print(f"{options.threads} threads, {rate / 1e9:.0f} GFLOP/s in a float32 matrix product")
    for name, taken in seconds.items():
        share = operations[name.partition(",")[0]] / taken / rate
        print(f"{name}: {tokens / taken:,.0f} target tokens/s, {share:.0%} of that rate")


if __name__ == "__main__":
    try:
        main()
    except CourseError as error:
        raise SystemExit(str(error)) from None
