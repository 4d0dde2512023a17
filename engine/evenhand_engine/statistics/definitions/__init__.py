"""The group metrics. Every module here is loaded, and lists its metrics in `DEFINITIONS`."""
