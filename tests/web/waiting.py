import time

PATIENCE_SECONDS = 30


def eventually(condition, complaint, patience=PATIENCE_SECONDS, pause=0.03):
    """Returns the first true value of `condition`, or fails with what `complaint` then says."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(complaint())
        time.sleep(pause)
    return value
