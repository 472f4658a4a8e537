"""Times PyTorch's bilinear interpolation on inputs/benchmarks/resample-8k.cfg, and prints a line of JSON.

It takes the better of two layouts. The data are already on the GPU, and the calls of a sample are queued without
waiting, as ours are.
"""

import json
import re
from pathlib import Path
from typing import Any

import torch

DECK = Path(__file__).resolve().parents[2] / "inputs" / "benchmarks" / "resample-8k.cfg"
SAMPLES, CALLS = 5, 10


def seconds_per_call(images: Any, shape: list[int]) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(CALLS):
        torch.nn.functional.interpolate(images, shape, mode="bilinear", align_corners=False)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3 / CALLS


def main() -> None:
    planes, shape = map(json.loads, re.findall(r"shape = (\[.*?\])", DECK.read_text()))
    medians = []
    for layout in (torch.contiguous_format, torch.channels_last):
        images = torch.rand([1, *planes], device="cuda").contiguous(memory_format=layout)
        seconds_per_call(images, shape)  # to warm up
        medians.append(sorted(seconds_per_call(images, shape) for _ in range(SAMPLES))[SAMPLES // 2])
    rate = planes[0] * shape[0] * shape[1] / min(medians)
    print(json.dumps({"rate": rate, "seconds": min(medians), "backend": "gpu", "version": torch.__version__}))


if __name__ == "__main__":
    main()
