"""Prints the node and the GPUs of two tasks that run at once, and so on two executors."""
import os

import pyspark


def gpus(_):
    task = pyspark.BarrierTaskContext.get()
    task.barrier()
    yield os.environ["HEDDLE_NODE"], task.resources()["gpu"].addresses


with pyspark.SparkContext() as spark:
    print(sorted(spark.parallelize(range(2), 2).barrier().mapPartitions(gpus).collect()))
