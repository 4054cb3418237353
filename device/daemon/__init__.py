"""The running device. One loop owns its state; a worker thread does whatever takes time."""
