"""One file a format: a result or its document in, text out."""
