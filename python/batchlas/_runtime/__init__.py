"""Where and how a job runs: devices, settings, streaming, and the error for items that failed."""
