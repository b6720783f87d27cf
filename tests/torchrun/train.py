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
signal.signal(getattr(signal, "SIG" + os.environ["NOTICE"]), lambda number, _: signals.append(number))

dist.init_process_group("gloo")
if checkpoint.exists():
    print(f"rank {rank} resumed after {torch.load(checkpoint)['signals']} signal")
else:
    # Started afresh, and so with no handler, as a data loader may be.
    loader = os.spawnlp(os.P_NOWAIT, "sleep", "sleep", "1000")
    Path(f"training.{rank}").write_text(f"{os.getpid()}\n")
    told = torch.zeros(1)
    while told.item() < dist.get_world_size():
        time.sleep(0.1)
        told = torch.tensor([1.0 if signals else 0.0])
        dist.all_reduce(told)
    time.sleep(int(os.environ["SAVE_SECONDS"]))
    if os.environ["NOTICE"] != "TERM":
        assert os.waitpid(loader, os.WNOHANG) == (0, 0), "the signal has killed the loader"
    os.kill(loader, signal.SIGKILL)
    torch.save({"signals": len(signals)}, checkpoint)
    dist.barrier()
dist.destroy_process_group()
