"""Uploads, results and repaired models, in a folder or a bucket."""
