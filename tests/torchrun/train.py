"""Trains until it is signalled, takes SAVE_SECONDS over a checkpoint, and ends once it has resumed."""
import os
import signal
import time
from pathlib import Path

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
checkpoint = Path(f"checkpoint.{rank}")
signals = []


def note(number, _):
    signals.append(number)
    with open(f"signals.{rank}", "a") as file:  # A data loader has this handler too.
        print(number, file=file)


signal.signal(getattr(signal, "SIG" + os.environ["NOTICE"]), note)

dist.init_process_group("gloo")
if checkpoint.exists():
    # In one write, since the workers share their output.
    os.write(1, f"rank {rank} resumed after {torch.load(checkpoint)['signals']} signal\n".encode())
else:
    fork = torch.multiprocessing.get_context("fork")
    batches = iter(torch.utils.data.DataLoader(range(10**6), num_workers=1, multiprocessing_context=fork))
    next(batches)
    Path(f"training.{rank}").write_text(f"{os.getpid()}\n")
    told = torch.zeros(1)
    while told.item() < dist.get_world_size():
        time.sleep(0.1)
        told = torch.tensor([1.0 if signals else 0.0])
        dist.all_reduce(told)
    time.sleep(int(os.environ["SAVE_SECONDS"]))
    for _ in range(10):
        next(batches)
    torch.save({"signals": len(Path(f"signals.{rank}").read_text().split())}, checkpoint)
    dist.barrier()
dist.destroy_process_group()
