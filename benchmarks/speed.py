"""Our Transformer beside Joey NMT's and transformers', on the CPU: python benchmarks/speed.py

The systems take turns on each batch, so that they share the machine's moods. The last line is
JSON with our speed over Joey NMT's.
"""

import argparse
import itertools
import json
import logging
import os
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import rivals
import torch

from course_kit.data.corpora import load_parallel
from course_kit.translation.translator import encode_pairs
from course_lib.data.batching import Batch, Batches, collate
from course_lib.data.subwords import EOS, Subwords
from course_lib.decoding import beam_search
from course_lib.errors import CourseError
from course_lib.models import Seq2Seq, Transformer, TransformerConfig
from course_lib.objectives.translation import translation_loss
from course_lib.training import Settings, training_loop

CONFIG = TransformerConfig(3000, 3000, dropout=0.1)  # 2+2 pre-norm layers of width 128
MAX_TOKENS, BEAM, SEARCH_SENTENCES = 1024, 5, 100
# Dropout, label smoothing, and whether Joey NMT is left as released or drops only where we do.
# The first gives the last line; the second is the stricter comparison.
REGULARISATION = [(0.1, 0.1, True), (0.1, 0.1, False), (0.0, 0.1, True), (0.0, 0.0, True)]


def race(systems: dict[str, Callable[[int], Any]], count: int, rounds: int) -> dict[str, float]:
    """Seconds for jobs 0 to count - 1: the sum of each job's median over the rounds."""
    times: dict[str, list[list[float]]] = {name: [[] for _ in range(count)] for name in systems}
    for run in systems.values():
        run(0)  # warm up
    for round_, job in itertools.product(range(rounds), range(count)):
        for name in list(systems)[:: (-1) ** (round_ + job)]:
            start = time.perf_counter()
            systems[name](job)
            times[name][job].append(time.perf_counter() - start)
    return {name: sum(map(statistics.median, jobs)) for name, jobs in times.items()}


def multiply_rate() -> float:
    """Floating-point operations a second in a large float32 matrix product."""
    a, b = torch.randn(2, 2048, 2048)
    return 2 * 2048**3 / race({"product": lambda _: a @ b}, 1, 7)["product"]


def training_operations(config: TransformerConfig, batches: Sequence[Batch]) -> float:
    square, wide = config.dim**2, 2 * config.dim * config.feed_forward
    per_source = config.encoder_layers * (4 * square + wide) + config.decoder_layers * 2 * square
    per_target = config.decoder_layers * (6 * square + wide) + config.dim * config.target_vocab
    return linear_operations(per_source, per_target, batches)


def linear_operations(per_source: int, per_target: int, batches: Sequence[Batch]) -> float:
    """From the weights that a real token passes: two operations each forwards, four backwards."""
    return 6 * sum(
        per_source * int(batch.source.count_nonzero()) + per_target * len(batch.loss_positions)
        for batch in batches
    )


def stepper(model: Seq2Seq, smoothing: float, half: bool = False) -> Callable[[Batch], None]:
    """A function that makes one update of our training loop."""
    waiting: list[Batch] = []
    loss = partial(translation_loss, smoothing=smoothing)
    settings = Settings(10**6, 3e-4, warmup=0, cpu_half=half)
    updates = training_loop(model, iter(waiting.pop, None), loss, settings)

    def step(batch: Batch) -> None:
        waiting.append(batch)
        next(updates)

    return step


def time_training(
    batches: list[Batch], dropout: float, smoothing: float, as_released: bool, rounds: int
) -> float:
    config = replace(CONFIG, dropout=dropout)
    ours, joey = Transformer(config), rivals.joey_model(config)
    if not as_released:
        rivals.spare_extra_dropout(joey)
    sizes = [sum(weight.numel() for weight in model.parameters()) for model in (ours, joey)]
    assert sizes[0] - sizes[1] == config.target_vocab, "only our output bias may differ"
    our_step, joey_step = stepper(ours, smoothing), rivals.joey_stepper(joey, smoothing)
    joey_batches = [rivals.joey_batch(joey, batch) for batch in batches]
    assert [b.ntokens for b in joey_batches] == [len(b.loss_positions) for b in batches]
    seconds = race(
        {"ours": lambda i: our_step(batches[i]), "joey": lambda i: joey_step(joey_batches[i])},
        len(batches),
        rounds,
    )
    tokens = sum(len(batch.loss_positions) for batch in batches)
    share = training_operations(config, batches) / seconds["ours"] / multiply_rate()
    print(
        f"Training, dropout {dropout}, smoothing {smoothing}: ours {tokens / seconds['ours']:,.0f} "
        f"target tokens/s, Joey NMT {'as released' if as_released else 'with our dropout only'} "
        f"{tokens / seconds['joey']:,.0f}: "
        f"{seconds['joey'] / seconds['ours']:.2f}x, and {share:.0%} of the matrix-multiply rate"
    )
    return seconds["joey"] / seconds["ours"]


def time_search(batches: list[Batch], rounds: int) -> float:
    """No system may stop early: each writes as many tokens as the batch's mean reference has."""
    ours, joey = Transformer(CONFIG).eval(), rivals.joey_model(CONFIG).eval()
    marian = rivals.marian_model(CONFIG)
    ours.output.bias.data[EOS] = -1e4
    lengths = [round(len(batch.loss_positions) / len(batch.source)) for batch in batches]
    joey_batches = [rivals.joey_batch(joey, batch) for batch in batches]

    def our_search(source: torch.Tensor, beam: int, length: int) -> int:
        return 1 + min(len(found.ids) for found in beam_search(ours, source, beam, 1.0, length))

    def job(search: Callable[..., int], inputs: Sequence[Any], i: int) -> None:
        written = search(inputs[i], BEAM, lengths[i])
        assert written == lengths[i], f"{search} wrote {written} tokens, not {lengths[i]}"

    sources = [batch.source for batch in batches]
    systems: dict[str, Callable[[int], Any]] = {
        "ours": partial(job, our_search, sources),
        "Joey NMT": partial(job, partial(rivals.joey_search, joey), joey_batches),
        "transformers": partial(job, partial(rivals.marian_search, marian), sources),
    }
    seconds = race(systems, len(batches), rounds)
    for name, taken in seconds.items():
        speed = sum(map(len, sources)) / taken
        lead = "" if name == "ours" else f"; ours is {taken / seconds['ours']:.2f}x as fast"
        print(f"Beam of {BEAM}, {name}: {speed:,.0f} sentences/s{lead}")
    return seconds["Joey NMT"] / seconds["ours"]


def prepared_batches() -> tuple[list[Batch], list[Batch]]:
    """Of Multi30k: twenty to train on, and the test set to translate."""
    os.environ["COURSE_DATA"] = "real"
    corpus = load_parallel("multi30k", "de", "en")
    german = Subwords.learn([de for de, _ in corpus.train], CONFIG.source_vocab)
    english = Subwords.learn([en for _, en in corpus.train], CONFIG.target_vocab)
    training = Batches(encode_pairs(corpus.train, german, english), MAX_TOKENS)
    test = sorted(encode_pairs(corpus.test, german, english), key=lambda pair: len(pair[0]))
    groups = [test[i : i + SEARCH_SENTENCES] for i in range(0, len(test), SEARCH_SENTENCES)]
    return list(itertools.islice(training, 20)), [collate(group) for group in groups]


def read_options(description: str | None) -> argparse.Namespace:
    """Also sets the number of threads, and the seed."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    return options


def main() -> None:
    options = read_options(__doc__)
    batches, test = prepared_batches()
    rivals.install_joey()
    logging.disable(logging.INFO)

    print(f"{options.threads} threads, {multiply_rate() / 1e9:.0f} GFLOP/s in a matrix product")
    train = [time_training(batches, *setting, options.rounds) for setting in REGULARISATION]
    beam = time_search(test, options.rounds)
    print(json.dumps({"train": round(train[0], 2), "beam": round(beam, 2)}))


if __name__ == "__main__":
    try:
        main()
    except CourseError as error:
        raise SystemExit(str(error)) from None
