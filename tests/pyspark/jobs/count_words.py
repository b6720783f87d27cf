"""Counts the words of two shipped files, a hundred times over, and prints its arguments."""
import operator
import pathlib
import sys

import pyspark


def words(_):
    return " ".join(pathlib.Path(name).read_text() for name in ("first", "more/two.txt")).split()


with pyspark.SparkContext() as spark:
    pairs = spark.parallelize(range(100), 4).flatMap(words).map(lambda word: (word, 1))
    print(sorted(pairs.reduceByKey(operator.add, 3).collect()))
print("|".join(sys.argv[1:]))
