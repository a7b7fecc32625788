"""One batching protocol and its batchers."""
