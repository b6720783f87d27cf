import time

PATIENCE_SECONDS = 30


def eventually(condition, complaint):
    """Returns the first true value of `condition`, or fails with what `complaint` then says."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(complaint())
        time.sleep(0.03)
    return value
