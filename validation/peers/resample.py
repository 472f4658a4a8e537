"""Times PyTorch's bilinear interpolation on decks of inputs/benchmarks/, and prints a line of JSON for each.

It takes the better of two layouts. The data are already on the GPU, and the calls of a sample are queued without
waiting, as ours are.
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import torch

DECKS = Path(__file__).resolve().parents[2] / "inputs" / "benchmarks"
SAMPLES, CALLS = 5, 10


def seconds_per_call(images: Any, shape: list[int]) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(CALLS):
        torch.nn.functional.interpolate(images, shape, mode="bilinear", align_corners=False)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3 / CALLS


def time_deck(deck: str) -> dict[str, Any]:
    planes, shape = map(json.loads, re.findall(r"shape = (\[.*?\])", (DECKS / f"{deck}.cfg").read_text()))
    medians = []
    for layout in (torch.contiguous_format, torch.channels_last):
        images = torch.rand([1, *planes], device="cuda").contiguous(memory_format=layout)
        seconds_per_call(images, shape)  # to warm up
        medians.append(sorted(seconds_per_call(images, shape) for _ in range(SAMPLES))[SAMPLES // 2])
    rate = planes[0] * shape[0] * shape[1] / min(medians)
    return {"deck": deck, "rate": rate, "seconds": min(medians), "backend": "gpu", "version": torch.__version__}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["pytorch"])
    parser.add_argument("decks", nargs="+", help="names such as resample-8k, whose channels come first")
    for deck in parser.parse_args().decks:
        print(json.dumps(time_deck(deck)))


if __name__ == "__main__":
    main()
