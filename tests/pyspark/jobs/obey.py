"""Takes each step when a file of that name appears in the folder that it is given."""
import os
import pathlib
import sys
import time

import pyspark

folder = pathlib.Path(sys.argv[1] if sys.argv[1:] else ".").resolve()


def wait_for(name):
    while not (folder / name).exists():
        time.sleep(0.05)


def hold(number):
    # A worker is forked by a daemon, which leads its process group and is the executor's child.
    status = pathlib.Path(f"/proc/{os.getpgrp()}/stat").read_text()
    (folder / f"executor-{number}").write_text(status.rpartition(")")[2].split()[1] + "\n")
    wait_for("release")
    return number


with pyspark.SparkContext() as spark:
    print("ready", flush=True)
    wait_for("begin")
    print("sum", spark.parallelize(range(4), 4).map(hold).sum(), flush=True)
    wait_for("end")
