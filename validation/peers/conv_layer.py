"""Times cuDNN, through PyTorch, on inputs/benchmarks/conv-layer-*.cfg, and prints a line of JSON for each layer.

cuDNN tries its algorithms (all through the legacy API, and its ten likeliest through the graph API) and keeps the
fastest, in the better of two layouts. Tensor cores are off, since they would round the inputs. The data are already on
the GPU, and the calls of a sample are queued without waiting, as ours are.
"""

import argparse
import json
import os
import re
from pathlib import Path
from typing import Any

import torch

DECKS = Path(__file__).resolve().parents[2] / "inputs" / "benchmarks"
SAMPLES, CALLS = 3, 10


def seconds_per_call(images: Any, weights: Any) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(CALLS):
        torch.conv2d(images, weights)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3 / CALLS


def time_deck(deck: str) -> dict[str, Any]:
    shapes = map(json.loads, re.findall(r"shape = (\[.*?\])", (DECKS / f"{deck}.cfg").read_text()))
    arrays = [torch.rand(shape, device="cuda") for shape in shapes]
    medians, outputs = [], 0
    for layout in (torch.contiguous_format, torch.channels_last):
        images, weights = (array.contiguous(memory_format=layout) for array in arrays)
        outputs = torch.conv2d(images, weights).numel()  # the first call searches
        medians.append(sorted(seconds_per_call(images, weights) for _ in range(SAMPLES))[SAMPLES // 2])
    return {"deck": deck, "rate": outputs / min(medians), "seconds": min(medians), "backend": "gpu"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("api", choices=["graph", "legacy"], help="cuDNN offers different algorithms through each")
    parser.add_argument("decks", nargs="+", help="names such as conv-layer-1")
    arguments = parser.parse_args()
    os.environ["TORCH_CUDNN_V8_API_DISABLED"] = str(int(arguments.api == "legacy"))  # read at the first convolution
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    for deck in arguments.decks:
        print(json.dumps({**time_deck(deck), "version": str(torch.backends.cudnn.version())}))


if __name__ == "__main__":
    main()
